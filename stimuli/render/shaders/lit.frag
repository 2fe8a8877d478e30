#version 120
uniform vec3 eye, sun;
uniform sampler2D image;
uniform float cutoff;
varying vec3 world, facing, albedo;
varying vec2 texel;

void main() {
    vec3 n = normalize(gl_FrontFacing ? facing : -facing);
    vec3 toEye = normalize(eye - world);
    vec3 light = albedo;
#ifdef IMAGE
    vec4 paint = texture2D(image, texel);
    if (paint.a < cutoff) discard;
    light *= pow(paint.rgb, vec3(2.2));
#endif
#ifndef GLOWS
    vec3 ambient = mix(vec3(0.10, 0.09, 0.08), vec3(0.24, 0.26, 0.30), 0.5 + 0.5 * n.y);
    float direct = max(dot(n, sun), 0.0);
    float fill = max(dot(n, toEye), 0.0);
    float gloss = pow(max(dot(n, normalize(sun + toEye)), 0.0), 36.0);
    // Dark cloth and hair would look wet under the highlight that suits pale wood.
    light = light * (ambient + 0.72 * direct + 0.2 * fill) + (0.01 + 0.12 * light.g) * gloss;
#endif
    gl_FragColor = vec4(pow(light, vec3(1.0 / 2.2)), 1.0);
}
