#pragma once

namespace yg {

// Questions and writes come and go on many threads, whose freed memory the allocator would keep. To
// be called about once a second, by one thread.
void give_back_idle_memory();

}  // namespace yg
