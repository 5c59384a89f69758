// The calls that make communicators. Each says where its rank is to meet the others.
//
// One that comes from a parent meets at the venue of one of the parent's ranks. It does not use the parent's
// connections, which may be busy or broken.
#include <algorithm>
#include <set>

#include "core/immortal.h"
#include "core/platform.h"
#include "jit/wire.h"
#include "libs/common/devices.h"
#include "libs/nccl/group.h"

namespace pobi::libs::nccl {
namespace {

using Check = std::function<void()>;
using Parent = std::shared_ptr<Communicator>;

struct Id {
  Magic magic;
  Venue venue;
  Key key;
};
static_assert(sizeof(Id) <= sizeof(ncclUniqueId));

// For settings and the system's refusals, in the caller's own thread.
template <class Work>
auto in_this_call(Work work) try {
  return work();
} catch (const Failure& failure) {
  refuse(static_cast<ncclResult_t>(failure.code), failure.message);
}

ncclUniqueId packed(const Id& id) {
  ncclUniqueId bytes{};
  std::memcpy(bytes.internal, &id, sizeof id);
  return bytes;
}

Id unpacked(const ncclUniqueId& bytes) {
  const auto id = jit::load_unaligned<Id>(bytes.internal);
  if (id.magic != kMagic) refuse(ncclInvalidUsage, "the unique id is not from ncclGetUniqueId of this pobi");
  return id;
}

Id fresh_id(const std::optional<Address>& address) {
  return in_this_call(
      [&] { return Id{kMagic, open_venue(address ? *address : own_address()), random_key()}; });
}

// With NCCL_COMM_ID, every process makes the same id for itself.
ncclUniqueId new_id() {
  const std::optional<Address> agreed = in_this_call(agreed_address);
  return packed(agreed ? Id{kMagic, {*agreed, {}}, {}} : fresh_id(std::nullopt));
}

// That id serves again and again, so each rank counts its uses.
Key key_for_agreed_id(int rank) {
  struct Uses {
    std::mutex mutex;
    std::map<int, uint64_t> by_rank;
  };
  Uses& uses = immortal<Uses>();
  std::lock_guard lock(uses.mutex);
  return derived_key({}, uses.by_rank[rank]++);
}

// The rest of a configuration tunes NVIDIA's hardware.
bool asks_to_block(const ncclConfig_t* config, bool otherwise) {
  const int blocking = config ? config->blocking : NCCL_CONFIG_UNDEF_INT;
  check_argument(!config || config->magic == NCCL_API_MAGIC,
                 "the configuration lacks NCCL_CONFIG_INITIALIZER");
  check_argument(blocking == 0 || blocking == 1 || blocking == NCCL_CONFIG_UNDEF_INT,
                 "`blocking` is not 0 or 1");
  const std::string setting = jit::environment("NCCL_COMM_BLOCKING");
  if (setting == "0" || setting == "1") return setting == "1";
  return blocking == NCCL_CONFIG_UNDEF_INT ? otherwise : blocking;
}

void check_place(int rank, int size) {
  check_argument(rank >= 0 && rank < size, "the rank is not between 0 and the number of ranks");
  if (size > kMostRanks) refuse(ncclInvalidUsage, "pobi allows " + std::to_string(kMostRanks) + " ranks");
}

std::shared_ptr<Communicator> child_of(const Parent& parent, const ncclConfig_t* config) {
  const bool is_blocking = asks_to_block(config, config || parent->is_blocking);
  return std::make_shared<Communicator>(parent->context, is_blocking, parent->address);
}

void init_rank(ncclComm_t* handle, int size, const ncclUniqueId& bytes, int rank,
               const ncclConfig_t* config) {
  in_group([&] {
    check_place(rank, size);
    const Id id = unpacked(bytes);
    const auto made =
        std::make_shared<Communicator>(current_context(), asks_to_block(config, true), std::nullopt);
    const bool is_agreed = id.key == Key{};
    const Seat seat{id.venue, is_agreed ? key_for_agreed_id(rank) : id.key, rank, size};
    if (is_agreed && rank == 0 && size > 1) in_this_call([&] { return open_venue(id.venue.address); });
    add_making({made, nullptr, handle, [seat](const Check&) { return seat; }});
  });
}

// More ids would only share out the work of meeting.
void init_scalable(ncclComm_t* handle, int size, int rank, int id_count, const ncclUniqueId* ids,
                   const ncclConfig_t* config) {
  check_argument(ids && id_count >= 1 && id_count <= size, "there must be from one id to one for each rank");
  init_rank(handle, size, ids[0], rank, config);
}

void init_all(ncclComm_t* handles, int size, const int* devices) {
  in_group([&] {
    check_argument(handles && size > 0, "there must be at least one device");
    std::vector<int> ordinals;
    for (int rank = 0; rank < size; ++rank) {
      const int ordinal = devices ? devices[rank] : rank;
      check_argument(ordinal >= 0 && ordinal < platform().device_count(), "there is no such device");
      if (std::count(ordinals.begin(), ordinals.end(), ordinal))
        refuse(ncclInvalidUsage, "a device is named twice");
      ordinals.push_back(ordinal);
    }
    const Id id = size > 1 ? fresh_id(loopback_address()) : Id{kMagic, {}, random_key()};
    for (int rank = 0; rank < size; ++rank) {
      const auto made = std::make_shared<Communicator>(context_of(ordinals[rank]), true, loopback_address());
      const Seat seat{id.venue, id.key, rank, size};
      add_making({made, nullptr, &handles[rank], [seat](const Check&) { return seat; }});
    }
  });
}

// A meeting of all the parent's ranks, in which each tells the others one thing.
template <class T>
std::vector<T> ask_all(const Communicator& parent, const Key& key, const T& own, const Check& check) {
  Attendee attendee({parent.venue_of(0), key, parent.rank(), parent.size()}, [&] {
    check();
    if (!parent.is_aborted() && parent.has_long_lost_a_rank()) {
      throw Failure(ncclRemoteError, "a rank of the parent communicator has gone");
    }
  });
  return attendee.share(own);
}

struct Wish {
  int color;
  int order;
};

Seat seat_in_split(const Communicator& parent, const Key& key, const std::vector<Wish>& wishes) {
  const int color = wishes[parent.rank()].color;
  std::vector<int> members;
  for (int rank = 0; rank < parent.size(); ++rank) {
    if (wishes[rank].color == color) members.push_back(rank);
  }
  std::stable_sort(members.begin(), members.end(),
                   [&](int a, int b) { return wishes[a].order < wishes[b].order; });
  const int rank = std::find(members.begin(), members.end(), parent.rank()) - members.begin();
  return {parent.venue_of(members[0]), derived_key(key, color), rank, static_cast<int>(members.size())};
}

void split(ncclComm_t handle, int color, int order, ncclComm_t* result, const ncclConfig_t* config) {
  in_group([&] {
    const Parent parent = find_made(handle);
    if (!parent->is_aborted()) parent->check_ready();
    const auto made = color == NCCL_SPLIT_NOCOLOR ? nullptr : child_of(parent, config);
    auto find_seat = [parent, wish = Wish{color, order}, key = parent->next_key()](const Check& check) {
      return seat_in_split(*parent, key, ask_all(*parent, key, wish, check));
    };
    add_making({made, parent, result, find_seat});
  });
}

void shrink(ncclComm_t handle, const int* left_out, int count, ncclComm_t* result, const ncclConfig_t* config,
            int flags) {
  in_group([&] {
    const Parent parent = find_made(handle);
    check_argument(left_out && count > 0, "no rank is left out");
    check_argument(flags == NCCL_SHRINK_DEFAULT || flags == NCCL_SHRINK_ABORT, "the flags are unknown");
    const std::set<int> excluded(left_out, left_out + count);
    check_argument(*excluded.begin() >= 0 && *excluded.rbegin() < parent->size(),
                   "no such rank can be left out");
    check_argument(!excluded.count(parent->rank()), "a rank that is left out must not call");
    std::vector<int> members;
    for (int rank = 0; rank < parent->size(); ++rank) {
      if (!excluded.count(rank)) members.push_back(rank);
    }
    const auto made = child_of(parent, config);
    const int rank = std::find(members.begin(), members.end(), parent->rank()) - members.begin();
    const Seat seat{parent->venue_of(members[0]), parent->next_key(members), rank,
                    static_cast<int>(members.size())};
    if (flags == NCCL_SHRINK_ABORT) parent->abort();
    add_making({made, parent, result, [seat](const Check&) { return seat; }});
  });
}

ncclUniqueId id_for_growth(ncclComm_t handle) { return packed(fresh_id(find_made(handle)->address)); }

Seat seat_in_growth(const Communicator& parent, const std::vector<Id>& ids, int size) {
  for (const Id& id : ids) {
    if (id.magic == kMagic) return {id.venue, id.key, parent.rank(), size};
  }
  throw Failure(ncclInvalidUsage, "no rank of the parent communicator has given the unique id");
}

void grow(ncclComm_t handle, int size, const ncclUniqueId* bytes, int rank, ncclComm_t* result,
          const ncclConfig_t* config) {
  if (!handle) {
    check_argument(bytes != nullptr, "a new rank needs the unique id");
    return init_rank(result, size, *bytes, rank, config);
  }
  in_group([&] {
    const Parent parent = find(handle);
    parent->check_ready();
    check_argument(rank == -1 && size > parent->size(),
                   "an old rank gives -1, and more ranks than there are");
    check_place(parent->rank(), size);
    const Id id = bytes ? unpacked(*bytes) : Id{};
    const auto made = child_of(parent, config);
    auto find_seat = [parent, id, size, key = parent->next_key()](const Check& check) {
      return seat_in_growth(*parent, ask_all(*parent, key, id, check), size);
    };
    add_making({made, parent, result, find_seat});
  });
}

}  // namespace
}  // namespace pobi::libs::nccl

#include "nccl/creation.inc"
