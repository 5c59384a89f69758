// Who has read and written each part of a block's shared memory since the last barrier.
#pragma once

#include <vector>

#include "devices/cpu/sanitizer/lanes.h"
#include "devices/cpu/sanitizer/sites.h"

namespace pobi::cpu::sanitizer {

// The same access by some lanes of a warp.
struct Touch {
  Group group;
  uint32_t time;
  Strength strength;
  const Site* site;
};

// The first node of a list of touches, or zero.
using TouchList = uint32_t;

// The history of a word, or of one byte of a word that was accessed in parts.
struct Cell {
  uint64_t epoch = 0;
  TouchList reads = 0;
  TouchList writes = 0;
  uint32_t reading_warps = 0;  // a bit for each warp that may be in `reads`
  uint32_t value = 0;
  bool has_value = false;  // all of `writes` stored `value`
  uint32_t bytes = 0;      // if the word is split, its first cell among the split ones
};

class Shadow {
 public:
  static constexpr uint32_t kWord = 4;

  explicit Shadow(uint32_t size) : words_((size + kWord - 1) / kWord) {}

  void forget();

  // Calls `visit(cell, offset, size)` for the cells of some bytes. No access is aligned to less than its
  // size.
  template <class Visit>
  void each_cell(uint32_t offset, uint32_t size, Visit visit) {
    for (uint32_t at = offset, end = offset + size; at < end;) {
      Cell& word = words_[at / kWord];
      if (word.epoch != epoch_) word = Cell{epoch_};
      if (!word.bytes && at % kWord == 0 && end - at >= kWord) {
        visit(word, at, kWord);
        at += kWord;
      } else {
        if (!word.bytes) split(word);
        visit(bytes_[word.bytes + at % kWord], at, 1);
        ++at;
      }
    }
  }

  template <class Visit>
  void each_touch(TouchList list, Visit visit) const {
    for (; list; list = nodes_[list].next) visit(nodes_[list].touch);
  }

  template <class Predicate>
  void remove_if(TouchList& list, Predicate unwanted) {
    for (TouchList* link = &list; *link;) {
      if (unwanted(nodes_[*link].touch)) {
        unlink(*link);
      } else {
        link = &nodes_[*link].next;
      }
    }
  }

  void push(TouchList& list, const Touch& touch) {
    uint32_t node = spare_ ? spare_ : grow();
    spare_ = nodes_[node].next;
    nodes_[node] = {touch, list};
    list = node;
  }

  // Adds a touch in place of its threads' earlier ones of the same strength, which keeps lists short.
  void supersede(TouchList& list, const Touch& touch);

  void clear(TouchList& list) {
    while (list) unlink(list);
  }

 private:
  struct Node {
    Touch touch;
    TouchList next;
  };

  void unlink(TouchList& link) {
    uint32_t node = link;
    link = nodes_[node].next;
    nodes_[node].next = spare_;
    spare_ = node;
  }

  uint32_t grow() {
    if (used_ == nodes_.size()) nodes_.resize(2 * used_);
    nodes_[used_].next = 0;
    return used_++;
  }

  void split(Cell& word);
  TouchList copy(TouchList list);

  uint64_t epoch_ = 1;  // a cell from another one counts as empty
  std::vector<Cell> words_;
  // Position zero of these two is not used.
  std::vector<Cell> bytes_{1};
  std::vector<Node> nodes_{1};
  uint32_t used_ = 1;
  TouchList spare_ = 0;
};

}  // namespace pobi::cpu::sanitizer
