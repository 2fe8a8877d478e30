#version 120
// One triangle over the whole picture; each pixel gets the ray that it looks along.
attribute vec3 position;
uniform mat3 rays;
varying vec3 ray;

void main() {
    ray = rays * vec3(position.xy, 1.0);
    gl_Position = vec4(position.xy, 0.0, 1.0);
}
