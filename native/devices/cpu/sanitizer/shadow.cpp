#include "devices/cpu/sanitizer/shadow.h"

namespace pobi::cpu::sanitizer {

void Shadow::forget() {
  ++epoch_;
  bytes_.resize(1);
  used_ = 1;
  spare_ = 0;
}

void Shadow::supersede(TouchList& list, const Touch& touch) {
  Lanes unseen = touch.group.lanes;
  for (TouchList* link = &list; *link && unseen;) {
    Touch& old = nodes_[*link].touch;
    if (old.group.warp == touch.group.warp && old.strength == touch.strength) {
      if (old.site == touch.site && old.time == touch.time) {
        old.group.lanes |= touch.group.lanes;
        return;
      }
      unseen &= ~old.group.lanes;
      old.group.lanes &= ~touch.group.lanes;
    }
    if (old.group.lanes) {
      link = &nodes_[*link].next;
    } else {
      unlink(*link);
    }
  }
  push(list, touch);
}

void Shadow::split(Cell& word) {
  uint32_t first = bytes_.size();
  for (uint32_t byte = 0; byte < kWord; ++byte) {
    Cell& part = bytes_.emplace_back(word);
    part.reads = copy(word.reads);
    part.writes = copy(word.writes);
    part.value = word.value >> (8 * byte) & 0xff;
  }
  word.bytes = first;
}

TouchList Shadow::copy(TouchList list) {
  TouchList result = 0;
  // Each touch is copied out first, since a push may move the nodes.
  for (; list; list = nodes_[list].next) push(result, Touch(nodes_[list].touch));
  return result;
}

}  // namespace pobi::cpu::sanitizer
