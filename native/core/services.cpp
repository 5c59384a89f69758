#include "core/services.h"

#include <cstdio>

#include "core/printf.h"

namespace pobi {

int Services::print(const char* format, const char* arguments) {
  if (!format) return -1;
  Formatted formatted = format_packed(format, arguments);
  print_text(formatted.text);
  return formatted.argument_count;
}

void Services::print_text(const std::string& text) {
  std::lock_guard lock(text_mutex_);
  text_ += text;
  has_text_ = true;
  // A GPU overwrites the oldest text when its buffer is full. We can write it out instead.
  if (text_.size() >= print_limit) write_text();
}

void Services::flush() {
  if (!has_text_) return;
  std::lock_guard lock(text_mutex_);
  write_text();
}

void Services::write_text() {
  std::fwrite(text_.data(), 1, text_.size(), stdout);
  std::fflush(stdout);
  text_.clear();
  has_text_ = false;
}

void* Services::allocate(size_t size, BlockSource source) {
  std::lock_guard lock(heap_mutex_);
  size_t limit = heap_limit;
  if (size > limit || heap_used_ > limit - size) return nullptr;
  std::shared_ptr<void> storage = source(size);
  void* pointer = storage.get();
  if (!pointer) return nullptr;
  heap_[pointer] = {size, std::move(storage)};
  heap_used_ += size;
  return pointer;
}

bool Services::release(void* pointer) {
  std::lock_guard lock(heap_mutex_);
  auto block = heap_.extract(pointer);
  if (block.empty()) return false;
  heap_used_ -= block.mapped().size;
  return true;
}

void Services::cancel() {
  std::lock_guard lock(state_mutex_);
  cancelled_ = true;
  if (state_) state_->cancel();
}

std::shared_ptr<DeviceState> Services::device_state(
    const std::function<std::shared_ptr<DeviceState>()>& make) {
  std::lock_guard lock(state_mutex_);
  if (!state_) state_ = make();
  return state_;
}

void Services::reset() {
  flush();
  std::scoped_lock lock(heap_mutex_, state_mutex_);
  state_.reset();
  heap_.clear();
  heap_used_ = 0;
  print_limit = kDefaultPrintLimit;
  heap_limit = kDefaultHeapLimit;
  cancelled_ = false;
}

}  // namespace pobi
