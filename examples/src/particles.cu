// Moves particles along one axis, which touches two of their eight fields.
#include "common.h"

struct Particle {
    float x, y, z;
    float vx, vy, vz;
    float mass, charge;
};

__global__ void drift(Particle *particles, int count, float dt) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        particles[i].x += particles[i].vx * dt;
}

int main(int argc, char **argv) {
    const int count = isFullSize(argc, argv) ? 1 << 24 : 2000;
    const int steps = isFullSize(argc, argv) ? 200 : 40;
    const std::vector<float> speeds = samples(count);
    std::vector<Particle> particles(count);
    for (int i = 0; i < count; ++i)
        particles[i] = {0, 1, 2, speeds[i], 4, 5, 6, 7};
    Particle *d_particles;
    CHECK(cudaMalloc(&d_particles, count * sizeof(Particle)));
    CHECK(cudaMemcpy(d_particles, particles.data(), count * sizeof(Particle), cudaMemcpyHostToDevice));
    for (int step = 0; step < steps; ++step)
        drift<<<(count + 255) / 256, 256>>>(d_particles, count, 0.5f);
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(particles.data(), d_particles, count * sizeof(Particle), cudaMemcpyDeviceToHost));
    CHECK(cudaFree(d_particles));

    const Particle &last = particles.back();
    return finish(isClose(last.x, speeds.back() * 0.5 * steps) && last.charge == 7);
}
