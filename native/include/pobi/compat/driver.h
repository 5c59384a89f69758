/* What CUDA 13 removed from cuda.h, which includes this. */
#pragma once

/* cuCtxCreate gained a fourth parameter. Choosing by a macro serves C too, and leaves its address
 * unambiguous. */
#define POBI_FIFTH(first, second, third, fourth, fifth, ...) fifth
#define cuCtxCreate_v4(...) \
  POBI_FIFTH(__VA_ARGS__, cuCtxCreate_v4, cuCtxCreate_v2, cuCtxCreate_v4, 0)(__VA_ARGS__)
