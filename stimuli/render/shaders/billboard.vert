#version 120
attribute vec3 position;
attribute vec4 uv;  // xy in the first picture, zw in the second
attribute vec4 bounds, bounds2;
attribute vec4 towards;  // xyz points to the camera; w is -1 for a mirrored picture, or else 1
attribute vec4 dye1, dye2, dye3;
uniform mat4 view;
varying vec3 world;
varying vec4 texel, within, within2, facing, first, second, third;

void main() {
    world = position;
    texel = uv;
    facing = towards;
    within = bounds;
    within2 = bounds2;
#ifdef COPIES
    first = dye1;
    second = dye2;
    third = dye3;
#endif
    gl_Position = view * vec4(position, 1.0);
}
