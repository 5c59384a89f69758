// What OpenCL C lacks, or defines otherwise than the IR. `library.py` prints the sections that a kernel uses.
// NAME is the section's own name, T its type, and U and S the unsigned and signed integers of BITS bits.

//: shl
static inline $T $NAME($T a, $T count) { return count < $BITS ? a << count : 0; }

//: lshr
static inline $T $NAME($T a, $T count) { return count < $BITS ? a >> count : 0; }

//: ashr
static inline $T $NAME($T a, $T count) { return ($S)a >> (count < $BITS ? count : $BITS - 1); }

//: udiv
static inline $T $NAME($T a, $T b) {
  $T quotient = a / (b == 0 ? 1 : b);
  return b == 0 ? ($T)-1 : quotient;
}

//: urem
static inline $T $NAME($T a, $T b) {
  $T remainder = a % (b == 0 ? 1 : b);
  return b == 0 ? a : remainder;
}

//: sdiv
static inline $T $NAME($T a, $T b) {
  bool is_special = ($T)(b + 1) < 2;
  $T quotient = ($S)a / (is_special ? 1 : ($S)b);
  $T special = b == 0 ? ($T)-1 : ($T)-a;
  return is_special ? special : quotient;
}

//: srem
static inline $T $NAME($T a, $T b) {
  $T remainder = ($S)a % (($T)(b + 1) < 2 ? 1 : ($S)b);
  return b == 0 ? a : remainder;
}

//: bit_reverse
static inline $T $NAME($T a) {
  $T mask = ($T)-1;
#pragma unroll
  for (int step = $BITS / 2; step > 0; step /= 2) {
    mask ^= mask << step;
    a = (a >> step & mask) | (a & mask) << step;
  }
  return a;
}

//: flush
static inline $T $NAME($T a) {
  $U bits = as_$U(a);
  $U sign = bits & ($U)1 << ($BITS - 1);
  return as_$T((bits & as_$U(($T)INFINITY)) == 0 ? sign : bits);
}

//: fmin
static inline $T $NAME($T a, $T b) {
  $T least = ((a < b) | (b != b)) ? a : b;
  return a == b ? as_$T(as_$U(a) | as_$U(b)) : least;
}

//: fmax
static inline $T $NAME($T a, $T b) {
  $T greatest = ((a > b) | (b != b)) ? a : b;
  return a == b ? as_$T(as_$U(a) & as_$U(b)) : greatest;
}

//: unordered
static inline bool $NAME($T a, $T b) { return (a != a) | (b != b); }

//: float_to_sint
// Intel's CPU runtime lacks some of the `convert_*_sat` functions for 32 lanes.
static inline $T $NAME($source a) {
  $T sign = ($T)1 << ($BITS - 1);
  $source limit = sign;
  $T inside = ($S)(fabs(a) < limit ? a : 0);
  return a >= limit ? sign - 1 : a <= -limit ? sign : inside;
}

//: float_to_uint
static inline $T $NAME($source a) {
  $source limit = 2 * ($source)(($T)1 << ($BITS - 1));
  $T inside = ($T)(((a > 0) & (a < limit)) ? a : 0);
  return a >= limit ? ($T)-1 : inside;
}

//: from_half
static inline float $NAME(ushort bits) { return vload_half(0, (private half *)&bits); }

//: to_half
static inline ushort $NAME(float a) {
  ushort bits;
  vstore_half_rte(a, 0, (private half *)&bits);
  return bits;
}

//: double_bits
// A float as a double, for a device that has none.
static inline ulong $NAME(float a) {
  uint magnitude = as_uint(a) & 0x7fffffff;
  uint shift = max(clz(magnitude), 8u) - 8;  // makes a subnormal normal
  ulong bits = ((ulong)(magnitude << shift) << 29) + ((ulong)(1023 - 127 - shift) << 52);
  ulong special = magnitude == 0 ? 0 : bits | 0x7ffUL << 52 | (ulong)(magnitude > 0x7f800000) << 51;
  return (ulong)(as_uint(a) >> 31) << 63 | (magnitude == 0 || magnitude >= 0x7f800000 ? special : bits);
}

//: bounded_for_half
// LLVM takes an integer that passes through a half to be unchanged, even where it overflows.
static inline float $NAME(float a) { return fabs(a) >= 65520.0f ? a * INFINITY : a; }

//: divide
// Correctly rounded, from a quotient that is a few units off.
static inline float $NAME(float a, float b) {
  bool a_is_plain = isfinite(a) && a != 0, b_is_plain = isfinite(b) && b != 0;
  if (!a_is_plain || !b_is_plain)
    return (a_is_plain ? copysign(1.0f, a) : a) / (b_is_plain ? copysign(1.0f, b) : b);
  int a_exponent, b_exponent;
  float x = frexp(fabs(a), &a_exponent), y = frexp(fabs(b), &b_exponent);
  float near = x / y;
  near += fma(-near, y, x) / y;
  // The quotient lies between two neighbours, whose remainders are exact. It is never half-way.
  uint below = as_uint(near) - (fma(-near, y, x) < 0);
  float under = fma(-as_float(below), y, x), over = fma(as_float(below + 1), y, -x);
  uint digits = ((below & 0x7fffff) | 0x800000) << 2 | (over < under) << 1 | (under != 0);
  int exponent = (int)(below >> 23) + a_exponent - b_exponent;
  int dropped = clamp(3 - exponent, 2, 28);
  uint rounded = (digits + (1u << (dropped - 1)) - 1 + (digits >> dropped & 1)) >> dropped;
  uint magnitude = min(((uint)clamp(exponent - 1, 0, 254) << 23) + rounded, 0x7f800000u);
  return as_float(magnitude | ((as_uint(a) ^ as_uint(b)) & 0x80000000u));
}

//: sqrt
// Correctly rounded, from a root that is a few units off.
static inline float $NAME(float a) {
  if (!(a > 0) || isinf(a))
    return sqrt(a);
  bool is_small = a < 0x1p-64f;
  float x = is_small ? a * 0x1p64f : a;
  float near = sqrt(x);
  near += fma(-near, near, x) / (2 * near);
  float below = as_float(as_uint(near) - 1), above = as_float(as_uint(near) + 1);
  float root = fma(-below, near, x) <= 0 ? below : fma(-above, near, x) > 0 ? above : near;
  return is_small ? root * 0x1p-32f : root;
}

//: rsqrt
// OpenCL allows more error than PTX does, so one step of Newton's method follows.
static inline $T $NAME($T a) {
  $T near = rsqrt(a);
  $T better = fma(-0.5f * near, fma(a * near, near, -1.0f), near);
  return better == better ? better : near;
}

//: any
typedef $T __attribute__((may_alias)) $NAME;

//: vector
typedef $T$length __attribute__((may_alias, aligned($alignment))) $NAME;

//: memory_model
// OpenCL C 1.2 has no scopes or orders, and 3.0 may lack them.
#if __OPENCL_C_VERSION__ == 200 || (defined(__opencl_c_atomic_scope_device) && defined(__opencl_c_atomic_order_acq_rel))
#define POBI_HAS_ORDERS 1
#else
#define POBI_HAS_ORDERS 0
#endif
#define POBI_SCOPE_block memory_scope_work_group
#define POBI_SCOPE_device memory_scope_device
#if __OPENCL_C_VERSION__ == 200 || defined(__opencl_c_atomic_scope_all_devices)
#define POBI_SCOPE_system memory_scope_all_svm_devices
#else
#define POBI_SCOPE_system memory_scope_device
#endif
#if __OPENCL_C_VERSION__ != 200 && !defined(__opencl_c_atomic_order_seq_cst)
#define memory_order_seq_cst memory_order_acq_rel
#endif
// NVIDIA's driver has no orders, and its `mem_fence` reaches only the block.
#define POBI_MEMBAR_block "membar.cta;"
#define POBI_MEMBAR_device "membar.gl;"
#define POBI_MEMBAR_system "membar.sys;"
#define POBI_OLD_ATOMIC32(operation) atomic_##operation
#define POBI_OLD_ATOMIC64(operation) atom_##operation

//: fence
static inline void $NAME(void) {
#if POBI_HAS_ORDERS
  atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE, memory_order_$order, POBI_SCOPE_$scope);
#elif defined(cl_nv_pragma_unroll)
  __asm__ __volatile__(POBI_MEMBAR_$scope ::: "memory");
#else
  mem_fence(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE);
#endif
}

//: load
static inline $T $NAME(volatile $space $T *address) {
#if POBI_HAS_ORDERS
  return atomic_load_explicit((volatile $space atomic_$T *)address, memory_order_relaxed, POBI_SCOPE_$scope);
#else
  return *address;
#endif
}

//: store
static inline void $NAME(volatile $space $T *address, $T value) {
#if POBI_HAS_ORDERS
  atomic_store_explicit((volatile $space atomic_$T *)address, value, memory_order_relaxed, POBI_SCOPE_$scope);
#else
  *address = value;
#endif
}

//: fetch
static inline $T $NAME(volatile $space $T *address, $T value) {
#if POBI_HAS_ORDERS
  return atomic_fetch_${operation}_explicit(
      (volatile $space atomic_$operand *)address, ($operand)value, memory_order_relaxed, POBI_SCOPE_$scope);
#else
  return POBI_OLD_ATOMIC$BITS($operation)((volatile $space $operand *)address, ($operand)value);
#endif
}

//: exchange
static inline $T $NAME(volatile $space $T *address, $T value) {
#if POBI_HAS_ORDERS
  return atomic_exchange_explicit(
      (volatile $space atomic_$T *)address, value, memory_order_relaxed, POBI_SCOPE_$scope);
#else
  return POBI_OLD_ATOMIC$BITS(xchg)(address, value);
#endif
}

//: compare_swap
static inline $T $NAME(volatile $space $T *address, $T expected, $T value) {
#if POBI_HAS_ORDERS
  atomic_compare_exchange_strong_explicit((volatile $space atomic_$T *)address, &expected, value,
                                          memory_order_relaxed, memory_order_relaxed, POBI_SCOPE_$scope);
  return expected;
#else
  return POBI_OLD_ATOMIC$BITS(cmpxchg)(address, expected, value);
#endif
}

//: warp_sync
// A sub-group's barrier needs all its lanes. They run in lockstep, so a fence serves any of them.
static inline void $NAME(void) {
  atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE, memory_order_acq_rel, memory_scope_sub_group);
}
