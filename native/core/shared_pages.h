// Pages that other processes of the same user can map.
//
// A process that shares anything has one sparse file in memory, in which the offset of a page is its address.
// Others open that file through /proc, so it has no name to leave behind, and the system decides who may.
// The pages are the host's, so this serves the devices that work in host memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace pobi {

// What programs pass to each other as an IPC handle.
struct Ticket {
  enum class Kind : uint16_t { kMemory = 1, kEvent, kPoolMemory };

  // What is on offer.
  Kind kind;
  uint16_t device_number;
  uint32_t slot = 0;  // where the file has a copy of the ticket, for as long as it is valid
  const void* address;
  uint64_t size;
  uint64_t pool_id = 0;

  // Where to find it. `Offer` fills these in.
  uint64_t format = 0;
  uint64_t file_id = 0;
  uint64_t serial = 0;
  int32_t process = 0;
  int32_t descriptor = 0;
};

static_assert(sizeof(Ticket) == 64, "the size of CUDA's handles");

// Fresh, zeroed pages that can be put on offer.
std::shared_ptr<void> allocate_shared_pages(size_t size);

// Moves the pages under a range of private memory into the file, keeping their addresses and contents.
// Nothing may write to them during the call, and the first and last page may hold other data too. The result
// must be dropped before the memory is freed, and the range loses its contents then.
std::shared_ptr<void> share_in_place(char* base, size_t size);

// Makes a ticket valid, for as long as it lives.
class Offer {
 public:
  // `pages` is the result of one of the functions above, and is kept.
  Offer(const Ticket& subject, std::shared_ptr<void> pages);
  Offer(const Offer&) = delete;
  ~Offer();

  const Ticket& ticket() const { return ticket_; }

 private:
  Ticket ticket_;
  const std::shared_ptr<void> pages_;
};

bool is_own(const Ticket& ticket);

// Maps what a ticket offers, and points to its first byte. The ticket may hold any bytes at all.
std::shared_ptr<void> map_offered(const Ticket& ticket, Ticket::Kind kind);

// A number that no other call returns, in any process.
uint64_t unique_id();

}  // namespace pobi
