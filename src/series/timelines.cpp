#include "series/timelines.h"

namespace yg {
namespace {

std::string_view bytes_of(std::span<const Time> times) {
  return {reinterpret_cast<const char*>(times.data()), times.size_bytes()};
}

}  // namespace

Timeline& Timelines::intern(std::span<const Time> times) {
  if (last_ != nullptr && bytes_of(last_->times) == bytes_of(times)) return *last_;
  auto known = all_.find(bytes_of(times));
  if (known == all_.end()) {
    auto added = std::make_unique<Timeline>(Timeline{{times.begin(), times.end()}});
    const std::string_view key = bytes_of(added->times);
    known = all_.emplace(key, std::move(added)).first;
  }
  last_ = known->second.get();
  return *last_;
}

void Timelines::sweep() {
  last_ = nullptr;
  std::erase_if(all_, [](const auto& entry) { return entry.second->users == 0; });
}

}  // namespace yg
