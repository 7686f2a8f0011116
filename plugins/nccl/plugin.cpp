// What NCCL calls. Only `init` and `finalize` may allocate, lock or wait, and nothing here fails.

#include <exception>

#include "abi.h"
#include "reporter.h"

namespace yg::plugin {
namespace {

std::atomic<Reporter*> the_reporter{nullptr};

// For the groups and API calls that NCCL starts around operations. No operation has it, since
// tickets count from 1. If their handle is null, older releases tell nothing of the operations, and
// newer ones give one sequence number to all that a CUDA graph replays.
constexpr uint64_t kParentTicket = uint64_t{1} << OperationRing::kCountBits;

void* handle_of(uint64_t ticket) {
  return reinterpret_cast<void*>(ticket);  // NOLINT(performance-no-int-to-ptr): never followed
}

Operation* operation_of(void* handle) {
  const Reporter* const reporter = the_reporter.load(std::memory_order_acquire);
  return reporter == nullptr ? nullptr : reporter->find(reinterpret_cast<uint64_t>(handle));
}

int init_v5(void** context, uint64_t id, int* events, const char* name, int hosts, int size,
            int rank, abi::Logger /*logger*/) {
  *context = nullptr;
  try {
    const bool off = is_switched_off();
    // It is one mask for the process, which other communicators' threads are reading.
    const int wanted = abi::kCollectiveEvent | abi::kTransferEvent | abi::kChannelEvent;
    __atomic_store_n(events, off ? 0 : wanted, __ATOMIC_RELAXED);
    // A communicator of one rank launches no kernels.
    if (off || size < 2) return abi::kSuccess;
    static Reporter* const reporter = new Reporter;
    the_reporter.store(reporter, std::memory_order_release);
    *context = reporter->open({id, name == nullptr ? "" : name, rank, size, hosts, identify_gpu()});
    if (*context == nullptr) complain("a communicator is not timed: there are too many");
  } catch (const std::exception&) {
    // Out of memory. The communicator goes untimed.
    *context = nullptr;
  }
  return abi::kSuccess;
}

int init_v4(void** context, int* events, const char* name, uint64_t id, int hosts, int size,
            int rank, abi::Logger logger) {
  return init_v5(context, id, events, name, hosts, size, rank, logger);
}

// A send or a receive has no `sequence`, and goes by the count of its kind.
template <typename Launch>
void* launch(void* context, const Launch& what, const uint64_t* sequence) {
  auto& ring = *static_cast<OperationRing*>(context);
  const size_t function = function_index(what.function);
  const uint64_t earlier = ring.count_launch(function);
  const uint64_t number = sequence == nullptr ? earlier : *sequence;
  if (!is_picked(number, the_reporter.load(std::memory_order_acquire)->sample())) return nullptr;
  return handle_of(
      ring.add(function, number, what.count * bytes_of_type(what.datatype), what.channels));
}

template <typename Event>
int start_event(void* context, void** handle, Event* event) {
  *handle = nullptr;
  if (event->type == abi::kChannelEvent) {
    if (Operation* const operation = operation_of(event->parent)) {
      operation->start_channel(event->channel.gpu_nanos);
      *handle = event->parent;
    }
  } else if (context != nullptr && event->type == abi::kCollectiveEvent) {
    *handle = launch(context, event->collective, &event->collective.sequence);
  } else if (context != nullptr && event->type == abi::kTransferEvent) {
    *handle = launch(context, event->transfer, nullptr);
  } else if (context != nullptr) {
    *handle = handle_of(kParentTicket);
  }
  return abi::kSuccess;
}

// An operation's own stop only says that it is queued, and a channel's comes after its time.
int stop_event(void* /*handle*/) { return abi::kSuccess; }

int record_state(void* handle, int state, abi::ChannelStop* arguments) {
  if (state != abi::kChannelStopState || arguments == nullptr) return abi::kSuccess;
  if (Operation* const operation = operation_of(handle))
    operation->stop_channel(arguments->gpu_nanos);
  return abi::kSuccess;
}

int finalize(void* context) {
  if (context != nullptr) the_reporter.load()->close(static_cast<OperationRing*>(context));
  return abi::kSuccess;
}

// Many jobs exit without destroying their communicators.
[[gnu::destructor]] void report_at_exit() {
  if (Reporter* const reporter = the_reporter.load()) reporter->close_all();
}

}  // namespace

extern "C" {
[[gnu::visibility("default")]] abi::ProfilerV4 ncclProfiler_v4 = {
    "yieldgraph", init_v4, start_event<abi::EventV4>, stop_event, record_state, finalize};
[[gnu::visibility("default")]] abi::ProfilerV5 ncclProfiler_v5 = {
    "yieldgraph", init_v5, start_event<abi::EventV5>, stop_event, record_state, finalize};
}

}  // namespace yg::plugin
