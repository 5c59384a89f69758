// What running kernels ask of their context: printf, malloc and free, and whether to give up.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

namespace pobi {

class Services {
 public:
  // Text is held until `flush`, as on a GPU, so it never lands in the middle of the host's own output.
  // Returns the number of arguments read.
  int print(const char* format, const char* arguments);
  void flush();

  using BlockSource = std::shared_ptr<void> (*)(size_t size);
  void* allocate(size_t size, BlockSource source);  // null past the heap limit
  bool release(void* pointer);                      // false if it is no live block

  bool cancelled() const { return cancelled_.load(std::memory_order_relaxed); }
  void cancel() { cancelled_ = true; }

  // Back to the state of a new context. No kernel may be running.
  void reset();

  static constexpr size_t kDefaultPrintLimit = 1 << 20;
  static constexpr size_t kDefaultHeapLimit = 8 << 20;
  std::atomic<size_t> print_limit{kDefaultPrintLimit};
  std::atomic<size_t> heap_limit{kDefaultHeapLimit};

 private:
  struct HeapBlock {
    size_t size;
    std::shared_ptr<void> storage;
  };

  void write_text();

  std::atomic<bool> cancelled_{false};
  std::atomic<bool> has_text_{false};
  std::mutex text_mutex_;
  std::string text_;
  std::mutex heap_mutex_;
  std::unordered_map<void*, HeapBlock> heap_;
  size_t heap_used_ = 0;
};

}  // namespace pobi
