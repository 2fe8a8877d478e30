#version 120
uniform sampler2D image;
varying vec2 texel;

void main() {
    gl_FragColor = texture2D(image, vec2(texel.x, 1.0 - texel.y), -0.5);
}
