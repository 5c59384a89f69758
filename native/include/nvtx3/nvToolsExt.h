/* NVTX's markers and ranges. They only inform an attached profiler, and none can attach to pobi, so each call
   does what NVTX documents for a program that runs without one: nothing. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define NVTX_VERSION 3
#define NVTX_NO_PUSH_POP_TRACKING ((int)-2)
#define NVTX_EVENT_ATTRIB_STRUCT_SIZE ((uint16_t)sizeof(nvtxEventAttributes_t))

typedef uint64_t nvtxRangeId_t;
typedef enum nvtxColorType_t { NVTX_COLOR_UNKNOWN = 0, NVTX_COLOR_ARGB = 1 } nvtxColorType_t;
typedef enum nvtxMessageType_t {
  NVTX_MESSAGE_UNKNOWN = 0,
  NVTX_MESSAGE_TYPE_ASCII = 1,
  NVTX_MESSAGE_TYPE_UNICODE = 2
} nvtxMessageType_t;

typedef struct nvtxEventAttributes_v2 {
  uint16_t version, size;
  uint32_t category;
  int32_t colorType;
  uint32_t color;
  int32_t payloadType, reserved0;
  union {
    uint64_t ullValue;
    int64_t llValue;
    double dValue;
    uint32_t uiValue;
    int32_t iValue;
    float fValue;
  } payload;
  int32_t messageType;
  union {
    const char* ascii;
    const wchar_t* unicode;
  } message;
} nvtxEventAttributes_t;

#define POBI_UNUSED __attribute__((unused))

#define POBI_EVENTS(suffix, Description)                                                                     \
  static __inline__ void nvtxMark##suffix(const Description* event POBI_UNUSED) {}                           \
  static __inline__ nvtxRangeId_t nvtxRangeStart##suffix(const Description* event POBI_UNUSED) { return 0; } \
  static __inline__ int nvtxRangePush##suffix(const Description* event POBI_UNUSED) {                        \
    return NVTX_NO_PUSH_POP_TRACKING;                                                                        \
  }

POBI_EVENTS(A, char)
POBI_EVENTS(W, wchar_t)
POBI_EVENTS(Ex, nvtxEventAttributes_t)

static __inline__ void nvtxRangeEnd(nvtxRangeId_t range POBI_UNUSED) {}
static __inline__ int nvtxRangePop(void) { return NVTX_NO_PUSH_POP_TRACKING; }
static __inline__ void nvtxNameCategoryA(uint32_t category POBI_UNUSED, const char* name POBI_UNUSED) {}
static __inline__ void nvtxNameOsThreadA(uint32_t thread POBI_UNUSED, const char* name POBI_UNUSED) {}

#undef POBI_EVENTS
#undef POBI_UNUSED

#define nvtxMark nvtxMarkA
#define nvtxRangeStart nvtxRangeStartA
#define nvtxRangePush nvtxRangePushA
#define nvtxNameCategory nvtxNameCategoryA
#define nvtxNameOsThread nvtxNameOsThreadA
