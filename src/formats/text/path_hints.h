#pragma once

// What a file's name supplies where its content is silent. The results view `path`.

#include <optional>
#include <string_view>

namespace yg::text {

// Without folders or a final ".gz".
std::string_view file_name(std::string_view path);
// The name without its last extension.
std::string_view file_stem(std::string_view path);
// The name of the folder that holds the file, or nothing.
std::string_view folder_name(std::string_view path);

// "slurm-48213.out", "slurm-48213_7.err", "train-48213.out".
std::string_view job_from_path(std::string_view path);
// "_dump_3", "rank_3.json", "trace-rank3.json": the number after "rank", else the final number.
std::optional<int> rank_from_path(std::string_view path);
// "job48213", "mlx5", "20260706": a word in a file's name that tells it from others of its host.
bool is_label_word(std::string_view word);
// "dmesg-gpu-07.log", "gpu-07.dmesg": what is left of the name without the tools' names, if that
// looks like a host.
std::string_view host_from_file_name(std::string_view path);
// The same, else the nearest folder that is not a system's own such as var/log. It is a guess: the
// folder may as well be named after the incident.
std::string_view host_from_path(std::string_view path);

}  // namespace yg::text
