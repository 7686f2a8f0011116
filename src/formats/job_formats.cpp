#include "formats/collectives/flight_recorder.h"
#include "formats/format_table.h"
#include "formats/jobs/in_job_records.h"
#include "formats/jobs/job_log.h"
#include "formats/jobs/step_csv.h"
#include "formats/jobs/step_records.h"
#include "formats/nccl/inspector.h"
#include "formats/nccl/nccl_tests.h"
#include "formats/nccl/ras.h"
#include "formats/traces/kineto.h"

namespace yg {

std::vector<Format> job_formats() {
  return {
      {"flight-recorder", sniff_flight_recorder, read_flight_recorder},
      {"step-records", sniff_step_records, read_step_records},
      {"step-table", sniff_step_csv, read_step_csv, "step step_s"},
      {"job-log", sniff_job_log, read_job_log},
      {"nccl-log", sniff_nccl_log, read_nccl_log},
      {"nccl-plugin", sniff_nccl_plugin, read_step_records},
      {"nccl-inspector", sniff_inspector, read_inspector},
      {"nccl-ras", sniff_ras_text, read_ras_text},
      {"nccl-ras", sniff_ras_json, read_ras_json},
      {"nccl-tests", sniff_nccl_tests, read_nccl_tests},
      {"kineto", sniff_kineto, read_kineto},
  };
}

}  // namespace yg
