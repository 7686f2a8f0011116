#pragma once

#include <string>
#include <vector>

#include "load/recording.h"

namespace yg::load {

// A recording's series in the words of remote write 1.0, with the labels that Prometheus adds.
class WriteEncoder {
 public:
  explicit WriteEncoder(const Recording& recording);

  // Adds a series with one sample to a request that is not yet compressed, as Prometheus does.
  void append(std::string& request, size_t target, const Target::Series& series,
              int64_t unix_millis, double value) const;

 private:
  // Labels are sorted, so the name goes between those in capitals and the rest.
  struct Labels {
    std::string before_name;
    std::string after_name;
  };

  std::vector<std::string> names_;
  // By target, as its label_sets.
  std::vector<std::vector<Labels>> labels_;
};

}  // namespace yg::load
