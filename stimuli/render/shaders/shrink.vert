#version 120
attribute vec2 position;
attribute vec3 from;  // the place in the baked texture, and how many of its texels span a coarse one
attribute vec4 bounds;
varying vec3 source;
varying vec4 within;

void main() {
    source = from;
    within = bounds;
    gl_Position = vec4(position, 0.0, 1.0);
}
