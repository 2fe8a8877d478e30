"""Keeps impostors' maps, and draws their cards: one call for an actor or a whole crowd."""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ...representation import Figures
from ...scene import Actor, Scene
from ..gl_objects import Programs, Stream, gl
from ..meshes import MeshPainter, packed_colours
from . import store
from .atlas import KEPT_BYTES, Atlas, Sheet
from .baking import bake, shrink
from .billboards import Dealer
from .textures import Maps

_SCALED_BYTES = 800_000_000  # of those that are kept from before the session
_SOLID, _EDGES, _WHOLE = (0.99, 2), (0.01, 0.99), (0.01, 2)  # how much of a texel a body covers
_ATTRIBUTES = ("position", "uv", "towards", "bounds", "bounds2", "dye1", "dye2", "dye3")


class Deck:
    """One actor's impostor in one scene, ready to be drawn."""

    def __init__(self, actor: Actor, dealer: Dealer, maps: Maps) -> None:
        self.actor, self.dealer, self.maps = actor, dealer, maps


class CardPainter:
    def __init__(self, programs: Programs, meshes: MeshPainter, stream: Stream) -> None:
        self._programs, self._meshes, self._stream = programs, meshes, stream
        self._baked: OrderedDict[Sheet, Maps] = OrderedDict()
        self._decks: WeakKeyDictionary[Scene, dict[Actor, Deck]] = WeakKeyDictionary()
        self._scaled: WeakKeyDictionary[Maps, dict[float, Maps]] = WeakKeyDictionary()
        self._unused: list[int] = []

    def baked(self, sheet: Sheet, tick: Callable[[], None] = lambda: None) -> Maps:
        """From the GPU, or else from the cache, or else baked now."""
        if sheet not in self._baked:
            while self._baked and self._kept() + sheet.bytes(sheet.baked) > KEPT_BYTES:
                self._baked.popitem(last=False)
            maps = self._allocate(sheet, sheet.baked)
            path = store.path_of(sheet, gl.glGetString(gl.GL_RENDERER).decode())
            if (stored := store.load(path, sheet)) is None:
                bake(sheet, maps, self._meshes, tick)
                store.save(path, [maps.read(index) for index in range(len(sheet.maps))])
            for index, pixels in enumerate(() if stored is None else stored):
                maps.write(index, pixels)
            self._baked[sheet] = maps
        self._baked.move_to_end(sheet)
        return self._baked[sheet]

    def keep_scaled(self, scene: Scene) -> None:
        """Its maps then last as long as those that they are scaled from, if there is room."""
        for actor, deck in self.decks(scene).items():
            assert actor.impostor
            baked = self.baked(deck.dealer.sheet)
            scaled = self._scaled_bytes() + deck.maps.bytes
            if deck.maps is not baked and scaled <= min(_SCALED_BYTES, KEPT_BYTES - self._kept()):
                self._scaled.setdefault(baked, {})[actor.impostor.texel] = deck.maps

    def decks(self, scene: Scene) -> dict[Actor, Deck]:
        """They last as long as the scene does."""
        if scene not in self._decks:
            actors = (actor for actor in scene.actors if actor.impostor and not actor.hidden)
            self._decks[scene] = {actor: self._deck(actor, scene) for actor in actors}
        return self._decks[scene]

    def shadows(self, deck: Deck, figures: Figures, moment: float, **uniforms: Any) -> None:
        if deck.dealer.sheet.casts_shadow:
            gl.glEnable(gl.GL_BLEND)
            gl.glBlendEquation(gl.GL_MIN)
            self._draw(deck, figures, moment, True, **uniforms)
            gl.glBlendEquation(gl.GL_FUNC_ADD)

    def bodies(self, shown: Sequence[tuple[Deck, Figures]], moment: float, **uniforms: Any) -> None:
        """The furthest first.

        Where actors touch, one's soft edge must not hide the other's body, or the background
        would show through: so all that is solid is drawn before any edge.
        """
        gl.glEnable(gl.GL_BLEND)
        gl.glBlendFuncSeparate(gl.GL_SRC_ALPHA, gl.GL_ONE_MINUS_SRC_ALPHA, gl.GL_ZERO, gl.GL_ONE)
        for covers in (_SOLID, _EDGES) if len(shown) > 1 else (_WHOLE,):
            for deck, figures in shown:
                # Copies are flat, and in order.
                gl.glDepthMask(covers != _EDGES and not deck.actor.copies)
                own = {"reach": deck.dealer.sheet.reach, "covers": covers}
                self._draw(deck, figures, moment, False, **own, **uniforms)
        gl.glDepthMask(True)

    def _draw(
        self, deck: Deck, figures: Figures, moment: float, shadow: bool, **uniforms: Any
    ) -> None:
        actor, sheet, atlas = deck.actor, deck.dealer.sheet, deck.dealer.atlas
        assert actor.impostor
        cards = deck.dealer.cards(actor, figures, moment, shadow)
        corners, sun = cards.corners, sheet.views.sun
        columns = {
            "position": corners - sun * corners[..., 1:2] / sun[1] if shadow else corners,
            "uv": np.dstack([texels / atlas.size for texels in cards.texels]),
            "towards": np.column_stack([cards.towards, 1 - 2 * cards.mirrored])[:, None],
        }
        features = ("GLOWS",) * (not sheet.casts_shadow)
        features += ("BLEND",) * (len(cards.pictures) > 1)
        if shadow or "BLEND" in features:
            for name, some in zip(("bounds", "bounds2"), cards.pictures, strict=False):
                # Half a texel in, so that interpolation never reaches the picture next door.
                ends = atlas.places[some] + 0.5, atlas.places[some] + atlas.sizes[some] - 0.5
                columns[name] = np.hstack([end / atlas.size for end in ends])[:, None]
        if actor.copies and not shadow:
            features += ("COPIES",)
            dyes = packed_colours(actor.copies, cards.figures)
            columns |= {name: column[:, None] for name, column in dyes.items()}
        fragment = "card_shadow.frag" if shadow else "card.frag"
        program = self._programs("card.vert", fragment, features, _ATTRIBUTES)
        program.use(**uniforms)
        for unit, name in enumerate(("colours", "normals", "parts")[: len(sheet.maps)]):
            deck.maps.bind(unit, unit, actor.impostor.smooth, between_mipmaps=not actor.copies)
            program.sample(name, unit)
        if actor.copies:  # a card's own edge is empty, so samples would only cost time
            gl.glDisable(gl.GL_MULTISAMPLE)
        self._stream.quads(columns, _ATTRIBUTES)
        gl.glEnable(gl.GL_MULTISAMPLE)

    def _deck(self, actor: Actor, scene: Scene) -> Deck:
        assert actor.impostor
        dealer = Dealer(actor, scene)
        baked = self.baked(dealer.sheet)
        maps = self._scaled.get(baked, {}).get(actor.impostor.texel, baked)
        if maps is baked and dealer.atlas is not dealer.sheet.baked:
            maps = self._allocate(dealer.sheet, dealer.atlas)
            shrink(dealer.sheet, baked, dealer.atlas, maps, self._programs, self._stream)
        return Deck(actor, dealer, maps)

    def _allocate(self, sheet: Sheet, atlas: Atlas) -> Maps:
        while self._unused:
            gl.glDeleteTextures([self._unused.pop()])
        return Maps(sheet, atlas, self._unused)

    def _kept(self) -> int:
        return sum(maps.bytes for maps in self._baked.values())

    def _scaled_bytes(self) -> int:
        return sum(maps.bytes for own in self._scaled.values() for maps in own.values())
