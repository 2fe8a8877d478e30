#version 120
// Multiplies the ground's colour.
void main() {
    gl_FragColor = vec4(0.60, 0.62, 0.66, 1.0);
}
