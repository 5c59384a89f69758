// What running kernels ask of their context: printf, malloc and free, and whether to give up.
#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

namespace pobi {

// What a device keeps for one context, such as the memory through which its kernels signal.
class DeviceState {
 public:
  virtual ~DeviceState() = default;
  virtual void cancel() = 0;
};

class Services {
 public:
  // Text is held until `flush`, as on a GPU, so it never lands in the middle of the host's own output.
  // Returns the number of arguments read.
  int print(const char* format, const char* arguments);
  void print_text(const std::string& text);
  void flush();

  using BlockSource = std::shared_ptr<void> (*)(size_t size);
  void* allocate(size_t size, BlockSource source);  // null past the heap limit
  bool release(void* pointer);                      // false if it is no live block

  bool cancelled() const { return cancelled_.load(std::memory_order_relaxed); }
  void cancel();

  // It is made on first use, and lasts until `reset`.
  std::shared_ptr<DeviceState> device_state(const std::function<std::shared_ptr<DeviceState>()>& make);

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
  std::mutex state_mutex_;
  std::shared_ptr<DeviceState> state_;
};

}  // namespace pobi
