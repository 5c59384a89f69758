// Headers whose PTX is checked for its instructions, and by NVIDIA's assembler. This is never run.
#include <cooperative_groups.h>
#include <cuda_awbarrier.h>
#include <mma.h>

using namespace nvcuda::wmma;

__global__ void textures(cudaTextureObject_t texture, float4* out, float x, int i) {
  float2 slope2 = {x, x};
  float4 slope4 = {x, x, x, x};
  out[0].x = tex1Dfetch<int>(texture, i) + tex1D<unsigned char>(texture, x) + tex2D<short2>(texture, x, 1).y;
  out[1] = tex3D<float4>(texture, x, 1, 2);
  out[2] = tex1DLayered<float4>(texture, x, i);
  out[3] = tex2DLayeredLod<float4>(texture, x, 1, i, 2);
  out[4] = texCubemap<float4>(texture, x, 1, 2);
  out[5] = texCubemapLayeredGrad<float4>(texture, x, 1, 2, i, slope4, slope4);
  out[6] = tex2DGrad<float4>(texture, x, 1, slope2, slope2);
  out[7] = tex1DGrad<float4>(texture, x, x, x);
  out[8] = tex2Dgather<float4>(texture, x, 1, 2);
  tex2D(&out[9], texture, x, x);
}

__global__ void surfaces(cudaSurfaceObject_t surface, int i) {
  surf1Dwrite(surf1Dread<char>(surface, i), surface, 0, cudaBoundaryModeZero);
  surf2Dwrite(surf2Dread<short>(surface, i, 1, cudaBoundaryModeClamp), surface, 0, i);
  surf3Dwrite(surf3Dread<float>(surface, i, 1, 2), surface, 0, i, 3);
  surf1DLayeredwrite(surf1DLayeredread<int2>(surface, i, 1), surface, 0, i);
  surfCubemapwrite(surf2DLayeredread<float4>(surface, i, 1, 2), surface, 0, i, 5);
}

template <int m, int n, int k, class Element, class Sum, class Memory = Element>
__global__ void product(const Memory* operands, Sum* sums) {
  fragment<matrix_a, m, n, k, Element, row_major> a;
  fragment<matrix_b, m, n, k, Element, col_major> b;
  fragment<accumulator, m, n, k, Sum> c, d;
  load_matrix_sync(a, operands, 128);
  load_matrix_sync(b, operands, 128);
  load_matrix_sync(c, sums, 32, mem_col_major);
  fill_fragment(d, 0.0f);
  mma_sync(d, a, b, d);
  for (int i = 0; i < d.num_elements; i++) d.x[i] += c.x[i];
  store_matrix_sync(sums, d, 32, mem_row_major);
}

template __global__ void product<16, 16, 16, half, float>(const half*, float*);
template __global__ void product<32, 8, 16, half, half>(const half*, half*);
template __global__ void product<8, 32, 16, __nv_bfloat16, float>(const __nv_bfloat16*, float*);
template __global__ void product<32, 8, 16, signed char, int>(const signed char*, int*);
template __global__ void product<16, 16, 8, precision::tf32, float>(const float*, float*);
template __global__ void product<8, 8, 4, double, double>(const double*, double*);
template __global__ void product<8, 8, 32, experimental::precision::s4, int>(const int*, int*);

__global__ void barriers() {
  __shared__ __mbarrier_t barrier;
  __mbarrier_init(&barrier, 2);
  __mbarrier_token_t token = __mbarrier_arrive(&barrier);
  __mbarrier_arrive_and_drop(&barrier);
  while (!__mbarrier_test_wait(&barrier, token)) {
  }
  __mbarrier_inval(&barrier);
  cooperative_groups::this_grid().sync();
}

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 900
__global__ void __cluster_dims__(2, 1, 1) clusters(int* out) {
  __shared__ int own;
  auto cluster = cooperative_groups::this_cluster();
  own = cluster.thread_rank() + cluster.dim_threads().x;
  cluster.sync();
  *out = *cluster.map_shared_rank(&own, cluster.block_rank() ^ 1);
  cluster.sync();
}
#endif
