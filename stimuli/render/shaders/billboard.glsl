// Reads one of an impostor's maps at a fragment of its billboard.
uniform sampler2D colours;
varying vec3 world;
varying vec4 texel, within, within2;

// Interpolation is enough for two texels per pixel, so mipmaps start only beyond that.
#ifdef COPIES
const float SHARPER = -0.5;  // copies read one mipmap only, which is rounded
#else
const float SHARPER = -1.0;
#endif

float inside(vec2 place, vec4 bounds) {
    vec2 both = step(bounds.xy, place) * step(place, bounds.zw);
    return both.x * both.y;
}

vec4 read(sampler2D map, vec4 at, float bias) {
#ifdef BLEND
    return 0.5 * (inside(at.xy, within) * texture2D(map, at.xy, bias)
                + inside(at.zw, within2) * texture2D(map, at.zw, bias));
#elif defined(BOUNDED)
    return inside(at.xy, within) * texture2D(map, at.xy, bias);
#else
    return texture2D(map, at.xy, bias);
#endif
}

vec4 read(sampler2D map) {
    return read(map, texel, SHARPER);
}
