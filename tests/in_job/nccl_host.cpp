// Stands in for NCCL: loads a profiler plugin, and calls it as NCCL does, with a launching thread
// and a proxy thread for each communicator. It shares no header with the plugin, and lays events
// out by the byte offsets that NCCL's profiler_v4.h and profiler_v5.h give on 64-bit Linux.
//
//   nccl_host PLUGIN 4|5 < SCRIPT
//
//   open C ID HOSTS SIZE RANK      makes communicator C, and prints the mask
//   call C FUNCTION TYPE COUNT ANNOUNCED STARTED STOPPED START_NS STOP_NS
//                                  an operation, and how many channels it names, starts and stops
//   resume C                       stops the channels that were left running
//   flood C N                      N operations at full speed; prints the nanoseconds per callback
//   sync                           waits for all calls so far, and prints "synced"
//   close C, fork

#include <dlfcn.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <string_view>
#include <vector>

namespace {

void require(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "nccl_host: %s\n", what);
  _exit(1);
}

struct Profiler {
  const char* name;
  void* init;
  int (*start)(void* context, void** handle, void* event);
  int (*stop)(void* handle);
  int (*record)(void* handle, int state, void* arguments);
  int (*finalize)(void* context);
};
const Profiler* profiler = nullptr;
int version = 0;
int mask = 0;

class Event {
 public:
  Event(uint64_t type, void* parent) {
    // Version 4's type is one byte, and what pads it may be anything.
    bytes_.fill(0xa5);
    version == 4 ? put(0, static_cast<uint8_t>(type)) : put(0, type);
    put(8, parent);
  }
  template <typename Value>
  Event& put(size_t offset, Value value) {
    std::memcpy(&bytes_.at(offset), static_cast<const void*>(&value), sizeof(Value));
    return *this;
  }
  void* start(void* context) {
    void* handle = this;
    require(profiler->start(context, &handle, bytes_.data()) == 0, "startEvent failed");
    require(handle != this, "startEvent left the handle unset");
    return handle;
  }

 private:
  alignas(8) std::array<unsigned char, 112> bytes_{};
};

struct Call {
  std::array<char, 32> function{};
  std::array<char, 32> type{};
  size_t count = 0;
  int announced = 0;
  int started = 0;
  int stopped = 0;
  uint64_t start = 0;
  uint64_t stop = 0;
  void* handle = nullptr;
};

void stop_event(void* handle) {
  require(handle == nullptr || profiler->stop(handle) == 0, "stopEvent failed");
}

void* launch(void* context, const Call& call, uint64_t sequence) {
  // NCCL starts the parents of what the mask asks for, too.
  void* const group = Event(1, nullptr).start(context);
  // With no handle for the parent, older releases tell nothing of an operation, and newer ones do
  // not number those that a CUDA graph replays.
  if (group == nullptr && version == 4) return nullptr;
  if (group == nullptr) sequence = 0;
  const std::string_view function = call.function.data();
  const auto channels = static_cast<uint8_t>(call.announced);
  void* const handle = function == "Send" || function == "Recv" ? Event(4, group)
                                                                      .put(24, call.function.data())
                                                                      .put(40, call.type.data())
                                                                      .put(48, call.count)
                                                                      .put(60, channels)
                                                                      .start(context)
                                                                : Event(2, group)
                                                                      .put(24, sequence)
                                                                      .put(32, call.function.data())
                                                                      .put(56, call.count)
                                                                      .put(72, call.type.data())
                                                                      .put(80, channels)
                                                                      .start(context);
  stop_event(handle);
  stop_event(group);
  return handle;
}

void stop_channel(void* handle, uint64_t nanos) {
  if (handle == nullptr) return;
  require(profiler->record(handle, 22, &nanos) == 0, "recordEventState failed");
  stop_event(handle);
}

// The last channel starts first and the first stops last, so that no single one has the whole time.
template <typename Leave>
void run_channels(void* context, const Call& call, const Leave& leave_running) {
  std::array<void*, 64> handles{};
  for (int i = 0; i < call.started; ++i) {
    handles.at(i) = Event(64, call.handle)
                        .put(24, static_cast<uint8_t>(i))
                        .put(32, call.start + 100 * static_cast<uint64_t>(call.started - 1 - i))
                        .start(context);
  }
  for (int i = 0; i < call.started; ++i) {
    const uint64_t nanos = call.stop - 100 * static_cast<uint64_t>(i);
    i < call.stopped ? stop_channel(handles.at(i), nanos) : leave_running(handles.at(i), nanos);
  }
}

std::atomic<int> calls_undone{0};

// A thread that takes calls from a pipe, until that is closed.
struct Worker {
  std::array<int, 2> ends{};
  pthread_t thread{};

  void start(void* (*run)(void*), void* argument) {
    require(pipe(ends.data()) == 0 && pthread_create(&thread, nullptr, run, argument) == 0,
            "no thread");
  }
  void give(const Call& call) const {
    require(write(ends[1], &call, sizeof call) == sizeof call, "a pipe broke");
  }
  bool take(Call& call) const { return read(ends[0], &call, sizeof call) == sizeof call; }
  void finish() const {
    close(ends[1]);
    pthread_join(thread, nullptr);
    close(ends[0]);
  }
};

struct Communicator {
  void* context = nullptr;
  Worker launcher;
  Worker proxy;
};
std::array<Communicator, 16> communicators;

void* run_launcher(void* argument) {
  const auto& communicator = *static_cast<Communicator*>(argument);
  std::vector<std::pair<std::array<char, 32>, uint64_t>> sequences;
  for (Call call; communicator.launcher.take(call); communicator.proxy.give(call)) {
    if (call.function[0] == '\0') continue;
    size_t i = 0;
    while (i < sequences.size() && sequences[i].first != call.function) ++i;
    if (i == sequences.size()) sequences.emplace_back(call.function, 0);
    call.handle = launch(communicator.context, call, sequences[i].second++);
  }
  return nullptr;
}

void* run_proxy(void* argument) {
  const auto& communicator = *static_cast<Communicator*>(argument);
  std::vector<std::pair<void*, uint64_t>> running;
  for (Call call; communicator.proxy.take(call); --calls_undone) {
    run_channels(communicator.context, call,
                 [&](void* handle, uint64_t nanos) { running.emplace_back(handle, nanos); });
    for (; call.function[0] == '\0' && !running.empty(); running.pop_back())
      stop_channel(running.back().first, running.back().second);
  }
  return nullptr;
}

void open_communicator(Communicator& communicator, const char* arguments) {
  uint64_t id = 0;
  int hosts = 0;
  int size = 0;
  int rank = 0;
  require(std::sscanf(arguments, "%" SCNx64 "%d%d%d", &id, &hosts, &size, &rank) == 4, "bad open");
  using InitV4 = int (*)(void**, int*, const char*, uint64_t, int, int, int, void*);
  using InitV5 = int (*)(void**, uint64_t, int*, const char*, int, int, int, void*);
  void** const context = &communicator.context;
  const int result = version == 4
                         ? reinterpret_cast<InitV4>(profiler->init)(context, &mask, nullptr, id,
                                                                    hosts, size, rank, nullptr)
                         : reinterpret_cast<InitV5>(profiler->init)(
                               context, id, &mask, "a \"name\"", hosts, size, rank, nullptr);
  require(result == 0, "init failed");
  std::printf("mask %d\n", mask);
  communicator.proxy.start(run_proxy, &communicator);
  communicator.launcher.start(run_launcher, &communicator);
}

double cpu_nanos(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return 1e9 * static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec);
}

// It rests now and then, so that the plugin keeps up and never takes the cheap way of dropping.
void flood(const Communicator& communicator, int operations) {
  constexpr int kChannels = 8;
  constexpr int kBetweenRests = 1000;
  Call call{{"ReduceScatter"}, {"ncclBfloat16"}, 1 << 20, kChannels, kChannels, kChannels};
  const double whole = cpu_nanos(CLOCK_PROCESS_CPUTIME_ID);
  double own = 0;
  for (int done = 0; done < operations; usleep(60'000)) {
    own -= cpu_nanos(CLOCK_THREAD_CPUTIME_ID);
    for (int i = 0; i < kBetweenRests; ++i, ++done) {
      call.start = 100'000 * static_cast<uint64_t>(done + 1);
      call.stop = call.start + 50'000;
      call.handle = launch(communicator.context, call, static_cast<uint64_t>(done));
      run_channels(communicator.context, call, [](void*, uint64_t) {});
    }
    own += cpu_nanos(CLOCK_THREAD_CPUTIME_ID);
  }
  const double callbacks = operations * (3.0 + 3 * kChannels);
  std::printf("%.1f %.1f\n", own / callbacks,
              (cpu_nanos(CLOCK_PROCESS_CPUTIME_ID) - whole) / callbacks);
}

void obey(std::string_view command, Communicator& communicator, const char* arguments) {
  if (command == "open") {
    open_communicator(communicator, arguments);
  } else if (command == "call" || command == "resume") {
    Call call;
    const int fields = std::sscanf(
        arguments, "%31s%31s%zu%d%d%d%" SCNu64 "%" SCNu64, call.function.data(), call.type.data(),
        &call.count, &call.announced, &call.started, &call.stopped, &call.start, &call.stop);
    require(command == "resume" || fields == 8, "bad call");
    ++calls_undone;
    communicator.launcher.give(call);
  } else if (command == "flood") {
    flood(communicator, std::atoi(arguments));
  } else if (command == "close") {
    communicator.launcher.finish();
    communicator.proxy.finish();
    require(communicator.context == nullptr || profiler->finalize(communicator.context) == 0,
            "finalize failed");
  } else if (command == "fork") {
    const pid_t child = fork();
    if (child == 0) std::exit(0);
    int status = 1;
    require(waitpid(child, &status, 0) == child && status == 0, "the child failed");
  } else {
    require(command == "sync", "no such command");
    while (calls_undone > 0) usleep(1000);
    std::puts("synced");
  }
  std::fflush(stdout);
}

}  // namespace

int main(int count, char** arguments) {
  require(count == 3, "usage: nccl_host PLUGIN 4|5 < SCRIPT");
  version = std::atoi(arguments[2]);
  void* const library = dlopen(arguments[1], RTLD_NOW | RTLD_LOCAL);
  require(library != nullptr, "the plugin does not load");
  profiler =
      static_cast<Profiler*>(dlsym(library, version == 4 ? "ncclProfiler_v4" : "ncclProfiler_v5"));
  require(profiler != nullptr, "the plugin lacks this version");
  for (std::array<char, 256> line{}; std::fgets(line.data(), line.size(), stdin) != nullptr;) {
    std::array<char, 16> command{};
    size_t index = 0;
    int read = 0;
    std::sscanf(line.data(), "%15s%zu%n", command.data(), &index, &read);
    obey(command.data(), communicators.at(index), &line.at(read));
  }
  dlclose(library);
}
