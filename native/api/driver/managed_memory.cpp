// The calls that steer the migration of managed memory. They check their arguments, and are remembered.
#include "api/driver/locations.h"
#include "core/advice.h"

namespace pobi::driver {
namespace {

Location checked_destination(CUmemLocation location) {
  if (location.type == CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT) return {Location::Kind::kHostNode};
  return checked_location(location);
}

CUmemLocation location_of(CUdevice device) {
  return {device == CU_DEVICE_CPU ? CU_MEM_LOCATION_TYPE_HOST : CU_MEM_LOCATION_TYPE_DEVICE, device};
}

CUdevice device_at(Location location) {
  if (location.is_host()) return CU_DEVICE_CPU;
  return location.is_device() ? location.id : CU_DEVICE_INVALID;
}

void note_prefetch(CUdeviceptr address, size_t size, CUmemLocation location) {
  const Location destination = checked_destination(location);
  change_advice(to_pointer(address), size, [&](Advice& advice) { advice.last_prefetch = destination; });
}

Location advised_location(CUmem_advise kind, CUmemLocation location) {
  if (kind == CU_MEM_ADVISE_SET_PREFERRED_LOCATION) return checked_destination(location);
  if (kind != CU_MEM_ADVISE_SET_ACCESSED_BY && kind != CU_MEM_ADVISE_UNSET_ACCESSED_BY) return {};
  require(location.type != CU_MEM_LOCATION_TYPE_HOST_NUMA);
  return checked_location(location);
}

void apply(CUmem_advise kind, Location location, Advice& advice) {
  switch (kind) {
    case CU_MEM_ADVISE_SET_READ_MOSTLY: advice.read_mostly = true; break;
    case CU_MEM_ADVISE_UNSET_READ_MOSTLY: advice.read_mostly = false; break;
    case CU_MEM_ADVISE_SET_PREFERRED_LOCATION: advice.preferred = location; break;
    case CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION: advice.preferred = {}; break;
    case CU_MEM_ADVISE_SET_ACCESSED_BY: advice.accessed_by.insert(location); break;
    case CU_MEM_ADVISE_UNSET_ACCESSED_BY: advice.accessed_by.erase(location); break;
  }
}

int single_value(const Advice& advice, CUmem_range_attribute attribute) {
  switch (attribute) {
    case CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY: return advice.read_mostly;
    case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION: return device_at(advice.preferred);
    case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_TYPE: return driver_location(advice.preferred).type;
    case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_ID: return advice.preferred.id;
    case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION: return device_at(advice.last_prefetch);
    case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_TYPE:
      return driver_location(advice.last_prefetch).type;
    case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_ID: return advice.last_prefetch.id;
    default: throw Error(Status::kInvalidValue);
  }
}

void write_attribute(void* data, size_t size, CUmem_range_attribute attribute, const Advice& advice) {
  int* values = static_cast<int*>(data);
  require(values && size > 0 && size % sizeof(int) == 0);
  if (attribute != CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY) {
    require(size == sizeof(int));
    *values = single_value(advice, attribute);
    return;
  }
  auto user = advice.accessed_by.begin();
  for (size_t position = 0; position < size / sizeof(int); ++position) {
    values[position] = user == advice.accessed_by.end() ? CU_DEVICE_INVALID : device_at(*user++);
  }
}

// A batch gives one location for each run of its items, and the index at which each run starts.
void check_runs(const size_t* starts, size_t run_count, size_t count) {
  require(starts && run_count > 0 && starts[0] == 0 && starts[run_count - 1] < count);
  for (size_t run = 1; run < run_count; ++run) require(starts[run] > starts[run - 1]);
}

}  // namespace

void cuMemPrefetchAsync_v2(CUdeviceptr address, size_t size, CUmemLocation location, unsigned flags,
                           CUstream stream) {
  find_stream(stream);
  require(flags == 0);
  note_prefetch(address, size, location);
}

void cuMemPrefetchAsync(CUdeviceptr address, size_t size, CUdevice device, CUstream stream) {
  cuMemPrefetchAsync_v2(address, size, location_of(device), 0, stream);
}

// The contents of discarded memory are indeterminate, so they may as well stay.
void cuMemDiscardBatchAsync(CUdeviceptr* addresses, size_t* sizes, size_t count, unsigned long long flags,
                            CUstream stream) {
  find_stream(stream);
  require(addresses && sizes && count > 0 && flags == 0);
  for (size_t item = 0; item < count; ++item) require_managed(to_pointer(addresses[item]), sizes[item]);
}

void cuMemDiscardAndPrefetchBatchAsync(CUdeviceptr* addresses, size_t* sizes, size_t count,
                                       CUmemLocation* locations, size_t* starts, size_t run_count,
                                       unsigned long long flags, CUstream stream) {
  cuMemDiscardBatchAsync(addresses, sizes, count, flags, stream);
  require(locations != nullptr);
  check_runs(starts, run_count, count);
  for (size_t item = 0, run = 0; item < count; ++item) {
    if (run + 1 < run_count && starts[run + 1] == item) ++run;
    note_prefetch(addresses[item], sizes[item], locations[run]);
  }
}

void cuMemAdvise_v2(CUdeviceptr address, size_t size, CUmem_advise kind, CUmemLocation location) {
  current_context();
  require(kind >= CU_MEM_ADVISE_SET_READ_MOSTLY && kind <= CU_MEM_ADVISE_UNSET_ACCESSED_BY);
  const Location advised = advised_location(kind, location);
  change_advice(to_pointer(address), size, [&](Advice& advice) { apply(kind, advised, advice); });
}

void cuMemAdvise(CUdeviceptr address, size_t size, CUmem_advise kind, CUdevice device) {
  cuMemAdvise_v2(address, size, kind, location_of(device));
}

void cuMemRangeGetAttribute(void* data, size_t data_size, CUmem_range_attribute attribute,
                            CUdeviceptr address, size_t size) {
  write_attribute(data, data_size, attribute, common_advice(to_pointer(address), size));
}

void cuMemRangeGetAttributes(void** data, size_t* data_sizes, CUmem_range_attribute* attributes, size_t count,
                             CUdeviceptr address, size_t size) {
  require(data && data_sizes && attributes && count > 0);
  const Advice advice = common_advice(to_pointer(address), size);
  for (size_t position = 0; position < count; ++position) {
    write_attribute(data[position], data_sizes[position], attributes[position], advice);
  }
}

void cuStreamAttachMemAsync(CUstream stream, CUdeviceptr address, size_t size, unsigned flags) {
  find_stream(stream);
  require(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST || flags == CU_MEM_ATTACH_SINGLE);
  require_managed(to_pointer(address), size);
}

}  // namespace pobi::driver
