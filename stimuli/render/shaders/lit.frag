#version 120
uniform vec3 eye, sun;
varying vec3 world, facing, albedo;

void main() {
    vec3 n = normalize(facing);
    vec3 toEye = normalize(eye - world);
    vec3 ambient = mix(vec3(0.10, 0.09, 0.08), vec3(0.24, 0.26, 0.30), 0.5 + 0.5 * n.y);
    float direct = max(dot(n, sun), 0.0);
    float fill = max(dot(n, toEye), 0.0);
    float gloss = pow(max(dot(n, normalize(sun + toEye)), 0.0), 36.0);
    vec3 light = albedo * (ambient + 0.72 * direct + 0.2 * fill) + 0.07 * gloss;
    gl_FragColor = vec4(pow(light, vec3(1.0 / 2.2)), 1.0);
}
