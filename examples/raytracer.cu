// Mirrored spheres with soft shadows. The same function renders on the device and, for comparison, on the
// host.
//
//   pobi run examples/raytracer.cu [PICTURE.png]
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "png.h"

#define SHARED_CODE __host__ __device__ inline

constexpr int kWidth = 1280, kHeight = 720;
constexpr int kSamples = 32;  // for each pixel
constexpr int kBounces = 4;
constexpr int kSpheres = 10;
constexpr float kFar = 1e9f;

struct Vector {
  float x, y, z;
};

SHARED_CODE Vector operator+(Vector a, Vector b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
SHARED_CODE Vector operator-(Vector a, Vector b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
SHARED_CODE Vector operator*(Vector a, Vector b) { return {a.x * b.x, a.y * b.y, a.z * b.z}; }
SHARED_CODE Vector operator*(Vector a, float scale) { return {a.x * scale, a.y * scale, a.z * scale}; }
SHARED_CODE float dot(Vector a, Vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
SHARED_CODE Vector unit(Vector a) { return a * (1 / sqrtf(dot(a, a))); }
SHARED_CODE Vector mix(Vector a, Vector b, float part) { return a + (b - a) * part; }

struct Sphere {
  Vector centre;
  float radius;
  Vector colour;
  float mirror;  // the part of the light that it reflects
};

// The nearest surface along a ray.
struct Hit {
  float distance;
  Vector normal;
  Vector colour;
  float mirror;
};

// From -0.5 to 0.5.
SHARED_CODE float jitter(unsigned& state) {
  state = state * 747796405u + 2891336453u;
  unsigned mixed = (state ^ state >> 15) * 277803737u;
  return int(mixed >> 8) * 0x1p-24f - 0.5f;
}

SHARED_CODE Hit hit_floor(Vector from, Vector towards) {
  if (towards.y > -1e-4f) return {kFar, {}, {}, 0};
  float distance = -from.y / towards.y;
  Vector point = from + towards * distance;
  bool is_dark = int(floorf(point.x) + floorf(point.z)) & 1;
  return {distance, {0, 1, 0}, is_dark ? Vector{0.12f, 0.13f, 0.16f} : Vector{0.75f, 0.72f, 0.66f}, 0.12f};
}

SHARED_CODE Hit hit_scene(const Sphere* spheres, Vector from, Vector towards) {
  Hit nearest = hit_floor(from, towards);
  for (int i = 0; i < kSpheres; i++) {
    const Sphere& sphere = spheres[i];
    Vector offset = sphere.centre - from;
    float along = dot(offset, towards);
    float half_chord_squared = sphere.radius * sphere.radius - dot(offset, offset) + along * along;
    if (half_chord_squared < 0) continue;
    float distance = along - sqrtf(half_chord_squared);
    if (distance < 0 || distance > nearest.distance) continue;
    nearest = {distance, (towards * distance - offset) * (1 / sphere.radius), sphere.colour, sphere.mirror};
  }
  return nearest;
}

SHARED_CODE Vector sky(Vector towards) {
  return mix({0.95f, 0.85f, 0.75f}, {0.15f, 0.35f, 0.85f}, sqrtf(fmaxf(towards.y, 0)));
}

SHARED_CODE Vector trace(const Sphere* spheres, Vector from, Vector towards, unsigned& state) {
  Vector sun = unit({-3 + jitter(state), 4 + jitter(state), -2 + jitter(state)});
  Vector light = {0, 0, 0};
  Vector weight = {1, 1, 1};
  for (int bounce = 0; bounce < kBounces; bounce++) {
    Hit hit = hit_scene(spheres, from, towards);
    if (hit.distance == kFar) return light + weight * sky(towards);
    from = from + towards * hit.distance + hit.normal * 1e-3f;
    bool is_lit = hit_scene(spheres, from, sun).distance == kFar;
    float brightness = 0.15f + (is_lit ? fmaxf(dot(hit.normal, sun), 0) : 0);
    float haze = hit.distance * hit.distance / (hit.distance * hit.distance + 4000);
    light = light + weight * mix(hit.colour * (brightness * (1 - hit.mirror)), sky(towards), haze);
    weight = weight * mix(hit.colour, {1, 1, 1}, 0.5f) * (hit.mirror * (1 - haze));
    towards = towards - hit.normal * (2 * dot(towards, hit.normal));
  }
  return light;
}

SHARED_CODE unsigned char to_byte(float light) { return sqrtf(fminf(light, 1)) * 255; }

SHARED_CODE uchar4 render_pixel(const Sphere* spheres, int x, int y) {
  unsigned state = (y * kWidth + x) * 2654435761u;
  Vector sum = {0, 0, 0};
  for (int sample = 0; sample < kSamples; sample++) {
    float right = (x + jitter(state) - kWidth / 2) / kWidth;
    float up = (kHeight / 2 - y + jitter(state)) / kWidth;
    Vector towards = unit({right, up * 0.98f - 0.2f, up * 0.2f + 0.98f});
    sum = sum + trace(spheres, {0, 2.8f, -8.5f}, towards, state) * (1.0f / kSamples);
  }
  return {to_byte(sum.x), to_byte(sum.y), to_byte(sum.z), 255};
}

__global__ void render(const Sphere* spheres, uchar4* picture) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  picture[y * kWidth + x] = render_pixel(spheres, x, y);
}

// A large mirror in a ring of coloured balls.
void build_scene(Sphere* spheres) {
  spheres[0] = {{0, 1.4f, 0}, 1.4f, {0.9f, 0.9f, 0.9f}, 0.9f};
  for (int i = 1; i < kSpheres; i++) {
    float angle = 6.2832f * i / (kSpheres - 1);
    Vector hue = {0.5f + 0.5f * cosf(angle), 0.5f + 0.5f * cosf(angle - 2.1f),
                  0.5f + 0.5f * cosf(angle + 2.1f)};
    spheres[i] = {{2.8f * sinf(angle), 0.55f, 2.8f * cosf(angle)}, 0.55f, hue * hue, 0.2f};
  }
}

void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(error));
  exit(1);
}

template <class Work>
double seconds_for(Work work) {
  auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// The two sides round differently, so a ray that grazes an edge may go either way.
bool looks_the_same(uchar4 a, uchar4 b) { return abs(a.x - b.x) + abs(a.y - b.y) + abs(a.z - b.z) <= 12; }

int main(int count, char** arguments) {
  const char* path = count > 1 ? arguments[1] : "raytracer.png";
  cudaDeviceProp device;
  check(cudaGetDeviceProperties(&device, 0));
  printf("Device:        %s, %d processors\n", device.name, device.multiProcessorCount);

  Sphere* spheres;
  uchar4* picture;
  check(cudaMallocManaged(&spheres, kSpheres * sizeof *spheres));
  check(cudaMallocManaged(&picture, kWidth * kHeight * sizeof *picture));
  build_scene(spheres);

  auto render_rows = [&](int rows) {
    render<<<dim3(kWidth / 32, rows / 4), dim3(32, 4)>>>(spheres, picture);
    check(cudaGetLastError());
    check(cudaDeviceSynchronize());
  };
  render_rows(4);  // the first launch loads or compiles the kernel
  double seconds = seconds_for([&] { render_rows(kHeight); });
  printf("On the device: %.2f s, %.0f million samples a second\n", seconds,
         1e-6 * kWidth * kHeight * kSamples / seconds);

  constexpr int kRowStep = 24;
  int checked = 0, agreeing = 0;
  double host_seconds = kRowStep * seconds_for([&] {
                          for (int y = kRowStep / 2; y < kHeight; y += kRowStep) {
                            for (int x = 0; x < kWidth; x++, checked++) {
                              agreeing +=
                                  looks_the_same(render_pixel(spheres, x, y), picture[y * kWidth + x]);
                            }
                          }
                        });
  printf("One host core: %.2f s, going by every %dth row; %.1f times as long\n", host_seconds, kRowStep,
         host_seconds / seconds);
  printf("Answer:        %d of %d sampled pixels agree with the host's\n", agreeing, checked);

  if (!png::write(path, picture, kWidth, kHeight)) {
    perror(path);
    return 1;
  }
  printf("Picture:       %s\n", path);
  bool passed = agreeing > 0.999 * checked;
  puts(passed ? "PASS" : "FAIL");
  return !passed;
}
