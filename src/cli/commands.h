#pragma once

// Each command prints its answer, or throws InputError.

#include "cli/requests.h"

namespace yg {

void run_command(const ServeRequest& request);
void run_command(const ImportRequest& request);
void run_command(const BackupRequest& request);
void run_command(const MigrateRequest& request);
void run_command(const DiagnoseRequest& request);
void run_command(const YieldRequest& request);
void run_command(const CoverageRequest& request);
void run_command(const QueryRequest& request);
void run_command(const ExportRequest& request);
void run_command(const CaptureRequest& request);
void run_command(const AgentRequest& request);
void run_command(const InspectRequest& request);
void run_command(const DemoRequest& request);
void run_command(const SimulateRequest& request);

}  // namespace yg
