// Overloads resolve as under nvcc, on both sides, and the small types work across a warp. Prints PASS.
#include <cuComplex.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <math_constants.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <type_traits>

#define HAS_TYPE(Type, ...) static_assert(std::is_same<decltype(__VA_ARGS__), Type>::value, #__VA_ARGS__)
#define CHECK(...) (void)((__VA_ARGS__) || (++failures, printf("line %d fails\n", __LINE__)))

// `two` keeps the compiler from computing the answers.
__host__ __device__ int check_both_sides(float two) {
  int failures = 0, whole = int(two);
  HAS_TYPE(float, sin(two));
  HAS_TYPE(float, std::exp(two));
  HAS_TYPE(float, std::abs(two));
  HAS_TYPE(float, pow(two, two));
  HAS_TYPE(float, rsqrt(two));
  HAS_TYPE(double, sqrt(whole));
  HAS_TYPE(double, std::pow(whole, whole));
  HAS_TYPE(double, std::atan2(two, 1.0));
  HAS_TYPE(double, max(two, 1.0));
  HAS_TYPE(unsigned, min(whole, 1u));
  HAS_TYPE(long long, abs(-1LL));
  HAS_TYPE(long, std::lround(two));
  CHECK(sqrt(whole * 8) == 4 && fabs(std::log2(whole * 4) - 3) < 1e-15 && std::fmax(whole, 2.5f) == 2.5);
  CHECK(pow(two, 10) == 1024 && std::pow(-whole, 3) == -8 && powf(10, two) == 100);
  CHECK(std::lround(-two - 0.5f) == -3 && llrintf(two + 0.5f) == 2 && std::ilogb(two * 5) == 3);
  CHECK(nextafterf(two, 3) == 2.0000002f && scalblnf(two, -150) == 1e-45f && std::fma(whole, 3, 1) == 7);
  CHECK(std::isnan(sqrtf(-two)) && isinf(logf(two - 2)) && !std::isfinite(exp(two * 400.0)) && signbit(-two));
  CHECK(min(-whole, 1u) == 1 && max(NAN, two) == 2 && std::abs(-whole) == 2 && llabs(-whole) == 2);
  CHECK(sinpi(two / 4) == 1 && rcbrt(two * 4.0) == 0.5 && normcdf(two - 2.0) == 0.5);
  CHECK(fabs(erfinv(two / 4.0) - 0.4769362762044699) < 1e-15);

  cuDoubleComplex huge = make_cuDoubleComplex(3e200, two * 2e200);
  cuComplex product = cuCmulf(make_cuComplex(1, two), make_cuComplex(3, 4));
  cuComplex quotient = cuCdivf(product, make_cuComplex(3, 4));
  CHECK(fabs(cuCabs(huge) / 5e200 - 1) < 1e-15 && fabs(cuCreal(cuCdiv(huge, huge)) - 1) < 1e-15);
  CHECK(product.x == -5 && product.y == 10 && fabsf(quotient.x - 1) + fabsf(quotient.y - 2) < 1e-6f);
  return failures;
}

__device__ int device_failures;
__device__ __half half_sums[2];
__device__ __nv_bfloat162 pair_sum;

__device__ int check_small_floats(int lane) {
  int failures = 0;
  __half mine = lane;
  CHECK(__shfl_xor_sync(~0u, mine, 1) == __half(lane ^ 1));
  CHECK(__high2float(__shfl_sync(~0u, __floats2bfloat162_rn(0, lane), 7)) == 7);
  CHECK(hsqrt(mine * mine) == mine && __low2float(h2exp2(__float2half2_rn(lane % 8))) == 1 << lane % 8);
  atomicAdd(&half_sums[lane % 2], mine);
  atomicAdd(&pair_sum, __floats2bfloat162_rn(1, -2));
  __syncthreads();
  CHECK(int(half_sums[0]) == 240 && int(__ldcg(&half_sums[1])) == 256);
  CHECK(pair_sum == __floats2bfloat162_rn(32, -64));
  return failures;
}

__global__ void check_device(float two) {
  int failures = check_both_sides(two) + check_small_floats(threadIdx.x);
  float sides[] = {two, 4, 4, 5, 2, 4}, sine, cosine;
  sincospif(two / 4, &sine, &cosine);
  CHECK(normf(6, sides) == 9 && sine == 1 && cosine == 0 && __saturatef(two) == 1 &&
        __frsqrt_rn(two * 2) == 0.5f);
  CHECK(__float_as_int(CUDART_NAN_F) == 0x7fffffff && atan2f(0, -two) == CUDART_PI_F);
  CHECK(__hiloint2double(__double2hiint(CUDART_PI), __double2loint(CUDART_PI)) == CUDART_PI);
  atomicAdd(&device_failures, failures);
}

int main(int count, char**) {
  int failures = 1;
  check_device<<<1, 32>>>(count + 1);
  cudaMemcpyFromSymbol(&failures, device_failures, sizeof failures);
  failures += check_both_sides(count + 1);
  puts(failures ? "FAIL" : "PASS");
}
