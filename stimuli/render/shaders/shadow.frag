#version 120
uniform sampler2D image;
uniform float cutoff;
varying vec2 texel;

// Multiplies the ground's colour.
void main() {
#ifdef IMAGE
    if (texture2D(image, texel).a < cutoff) discard;
#endif
    gl_FragColor = vec4(0.60, 0.62, 0.66, 1.0);
}
