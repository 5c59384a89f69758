#include "core/shared_pages.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "core/descriptor.h"
#include "core/immortal.h"
#include "core/status.h"

namespace pobi {
namespace {

// "pobiIPC" and a version. Processes of different releases share memory only if their versions agree.
constexpr uint64_t kFormat = 0x01'43'50'49'69'62'6f'70;

// The copies of the tickets lie above every address.
constexpr off_t kTicketsOffset = off_t{1} << 48;

constexpr int kReadWrite = PROT_READ | PROT_WRITE;
constexpr int kPrivate = MAP_PRIVATE | MAP_ANONYMOUS;

size_t page_size() { return sysconf(_SC_PAGESIZE); }
off_t offset_of(const void* address) { return reinterpret_cast<uintptr_t>(address); }
off_t offset_of_slot(uint32_t slot) { return kTicketsOffset + off_t{slot} * sizeof(Ticket); }
char* page_floor(const void* address) {
  return static_cast<char*>(const_cast<void*>(address)) - offset_of(address) % page_size();
}
char* page_ceiling(const char* address) { return page_floor(address + page_size() - 1); }
std::string file_name(uint64_t id) { return "pobi-shared-" + std::to_string(id); }

int create_file(uint64_t id) {
  rlimit limit;
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
    throw Error(Status::kOperatingSystem,
                "sharing between processes needs a large sparse file in memory; run `ulimit -f unlimited`");
  }
  Descriptor file(require_descriptor(memfd_create(file_name(id).c_str(), MFD_CLOEXEC)));
  require(ftruncate(file.get(), kTicketsOffset) == 0, Status::kOperatingSystem);
  return file.release();
}

// Addresses for `size` bytes of pages. Kernels that stray a little from an array find a page on each side.
std::shared_ptr<char> reserve_with_slack(size_t size) {
  const size_t whole = size + 2 * page_size();
  void* start = mmap(nullptr, whole, kReadWrite, kPrivate | MAP_NORESERVE, -1, 0);
  require(start != MAP_FAILED, Status::kOutOfMemory);
  return {static_cast<char*>(start) + page_size(), [start, whole](char*) { munmap(start, whole); }};
}

void map_file(char* begin, size_t size, int descriptor, off_t offset) {
  require(mmap(begin, size, kReadWrite, MAP_SHARED | MAP_FIXED, descriptor, offset) != MAP_FAILED,
          Status::kOutOfMemory);
}

class File {
 public:
  void map_zeroes(char* begin, char* end) {
    erase(begin, end);
    map_file(begin, end - begin, descriptor_, offset_of(begin));
  }

  void erase(char* begin, char* end) {
    fallocate(descriptor_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset_of(begin), end - begin);
  }

  void take_in(char* base, size_t size) {
    // In steps, so that a large array never exists twice.
    constexpr size_t kStep = 32 << 20;
    std::lock_guard lock(mutex_);
    char* begin = page_floor(base);
    char* end = page_ceiling(base + size);

    // A neighbour may have brought the outer pages in already, and another process may be writing to them.
    if (is_taken_in(begin)) begin += page_size();
    if (begin < end && is_taken_in(end - page_size())) end -= page_size();
    while (begin < end) {
      const ssize_t length = std::min<size_t>(end - begin, kStep);
      require(pwrite(descriptor_, begin, length, offset_of(begin)) == length, Status::kOutOfMemory);
      map_file(begin, length, descriptor_, offset_of(begin));
      begin += length;
    }
    taken_in_[base] = base + size;
  }

  // The outer pages stay in the file, because their other users may be at work.
  void give_back(char* base, size_t size) {
    std::lock_guard lock(mutex_);
    taken_in_.erase(base);
    char* begin = page_ceiling(base);
    char* end = page_floor(base + size);
    if (begin >= end || mmap(begin, end - begin, kReadWrite, kPrivate | MAP_FIXED, -1, 0) == MAP_FAILED)
      return;
    madvise(begin, end - begin, MADV_HUGEPAGE);
    erase(begin, end);
  }

  void post(Ticket& ticket) {
    std::lock_guard lock(mutex_);
    if (free_slots_.empty()) free_slots_.push_back(slot_count_++);
    ticket.slot = free_slots_.back();
    ticket.format = kFormat;
    ticket.file_id = id_;
    ticket.serial = ++serial_;
    ticket.process = getpid();
    ticket.descriptor = descriptor_;
    require(write_slot(ticket.slot, ticket), Status::kOutOfMemory);
    free_slots_.pop_back();
  }

  void withdraw(const Ticket& ticket) {
    std::lock_guard lock(mutex_);
    write_slot(ticket.slot, Ticket{});
    free_slots_.push_back(ticket.slot);
  }

 private:
  bool is_taken_in(const char* page) const {
    auto after = taken_in_.lower_bound(page + page_size());
    return after != taken_in_.begin() && std::prev(after)->second > page;
  }

  bool write_slot(uint32_t slot, const Ticket& ticket) {
    return pwrite(descriptor_, &ticket, sizeof ticket, offset_of_slot(slot)) == sizeof ticket;
  }

  const uint64_t id_ = unique_id();
  const int descriptor_ = create_file(id_);
  std::mutex mutex_;
  std::map<const char*, const char*> taken_in_;  // the end of each range, by its start
  std::vector<uint32_t> free_slots_;
  uint32_t slot_count_ = 0;
  uint64_t serial_ = 0;
};

File& own_file() { return immortal<File>(); }

std::string descriptor_path(const std::string& process, int descriptor) {
  return "/proc/" + process + "/fd/" + std::to_string(descriptor);
}

bool leads_to_file(const std::string& path, uint64_t id) {
  char target[128];
  const ssize_t length = readlink(path.c_str(), target, sizeof target);
  return length > 0 && std::string(target, length) == "/memfd:" + file_name(id) + " (deleted)";
}

// Process and descriptor numbers are used again, so the file is only located until its name has been checked.
Descriptor open_file_of(const Ticket& ticket) {
  const std::string process = std::to_string(ticket.process);
  const Descriptor located(open(descriptor_path(process, ticket.descriptor).c_str(), O_PATH | O_CLOEXEC));
  if (!located.is_open() && errno == EACCES) {
    throw Error(Status::kInvalidHandle, "an IPC handle comes from process " + process +
                                            ", which this one may not inspect; run both as the same user");
  }
  require(located.is_open() || errno == EMFILE, Status::kInvalidHandle);
  const std::string path = descriptor_path("self", require_descriptor(located.get()));
  require(leads_to_file(path, ticket.file_id), Status::kInvalidHandle);
  return Descriptor(require_descriptor(open(path.c_str(), O_RDWR | O_CLOEXEC)));
}

}  // namespace

std::shared_ptr<void> allocate_shared_pages(size_t size) {
  require(size < kTicketsOffset, Status::kOutOfMemory);
  size = (size + page_size() - 1) / page_size() * page_size();
  std::shared_ptr<char> addresses = reserve_with_slack(size);
  own_file().map_zeroes(addresses.get(), addresses.get() + size);
  return {addresses.get(), [addresses, size](char* begin) mutable {
            own_file().erase(begin, begin + size);
            addresses.reset();
          }};
}

std::shared_ptr<void> share_in_place(char* base, size_t size) {
  own_file().take_in(base, size);
  return {base, [size](char* shared) { own_file().give_back(shared, size); }};
}

Offer::Offer(const Ticket& subject, std::shared_ptr<void> pages)
    : ticket_(subject), pages_(std::move(pages)) {
  own_file().post(ticket_);
}

Offer::~Offer() { own_file().withdraw(ticket_); }

bool is_own(const Ticket& ticket) { return ticket.format == kFormat && ticket.process == getpid(); }

std::shared_ptr<void> map_offered(const Ticket& ticket, Ticket::Kind kind) {
  require(ticket.format == kFormat && ticket.kind == kind);
  const Descriptor file = open_file_of(ticket);
  Ticket posted{};
  const bool is_posted =
      pread(file.get(), &posted, sizeof posted, offset_of_slot(ticket.slot)) == sizeof posted;
  require(is_posted && std::memcmp(&posted, &ticket, sizeof ticket) == 0, Status::kInvalidHandle);

  const char* theirs = static_cast<const char*>(ticket.address);
  const char* first_page = page_floor(theirs);
  const size_t size = page_ceiling(theirs + ticket.size) - first_page;
  std::shared_ptr<char> pages = reserve_with_slack(size);
  map_file(pages.get(), size, file.get(), offset_of(first_page));
  return {pages, pages.get() + (theirs - first_page)};
}

uint64_t unique_id() {
  uint64_t id;
  require(getrandom(&id, sizeof id, 0) == sizeof id, Status::kOperatingSystem);
  return id;
}

}  // namespace pobi
