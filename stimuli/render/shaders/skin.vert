#version 120
attribute vec3 position, normal, colour;
attribute vec4 bones, weights;
uniform vec4 palette[3 * MAX_BONES];  // three rows for each bone
uniform mat4 view;
uniform vec3 sun;
uniform bool flatten;  // onto the ground along the sun's rays: the mesh's shadow
varying vec3 world, facing, albedo;

vec4 blend(int row) {
    ivec4 at = 3 * ivec4(bones) + row;
    return weights.x * palette[at.x] + weights.y * palette[at.y]
         + weights.z * palette[at.z] + weights.w * palette[at.w];
}

void main() {
    mat3x4 skin = mat3x4(blend(0), blend(1), blend(2));
    world = vec4(position, 1.0) * skin;
    facing = vec4(normal, 0.0) * skin;
    albedo = pow(colour, vec3(2.2));
    if (flatten) world -= sun * world.y / sun.y;
    gl_Position = view * vec4(world, 1.0);
}
