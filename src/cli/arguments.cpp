#include "cli/arguments.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "model/error.h"

namespace yg {
namespace {

void add_text_option(CLI::App& command, const std::string& name, const std::string& type,
                     std::optional<std::string>& value, const std::string& help) {
  command
      .add_option_function<std::string>(
          name, [&value](const std::string& given) { value = given; }, help)
      ->type_name(type);
}

void add_reading_options(CLI::App& command, InputRequest& input, bool& json) {
  add_text_option(command, "--timezone", "ZONE", input.timezone,
                  "Zone of times written without one, as Europe/Paris or +02:00 (default: local)");
  command.add_flag("--json", json, "Print one JSON document");
}

CLI::Option* add_prometheus_options(CLI::App& command, PrometheusRequest& request) {
  const auto add = [&](const std::string& name, auto& value, const std::string& type,
                       const std::string& help) {
    return command.add_option(name, value, help)->type_name(type)->group("Prometheus");
  };
  CLI::Option* const url = add("--prometheus", request.url, "URL",
                               "Take samples from this Prometheus or VictoriaMetrics");
  for (CLI::Option* const detail :
       {add("--prometheus-token-file", request.token_file, "FILE",
            "A bearer token (default: $YIELDGRAPH_PROMETHEUS_TOKEN)"),
        add("--prometheus-user", request.user, "NAME", "For basic authentication"),
        add("--prometheus-password-file", request.password_file, "FILE",
            "That user's password (default: $YIELDGRAPH_PROMETHEUS_PASSWORD)"),
        add("--prometheus-tenant", request.tenant, "ID", "Sent as X-Scope-OrgID"),
        add("--prometheus-header", request.headers, "NAME:VALUE", "Any other; may be repeated"),
        add("--prometheus-ca-file", request.ca_file, "FILE", "The certificates to trust")}) {
    detail->needs(url)->allow_extra_args(false);
  }
  return url;
}

CLI::Option* add_repeated_option(CLI::App& command, const std::string& name,
                                 const std::string& type, std::vector<std::string>& values,
                                 const std::string& help) {
  return command.add_option(name, values, help + "; may be repeated")
      ->type_name(type)
      ->allow_extra_args(false);
}

CLI::Option* add_catalog_option(CLI::App& command, std::vector<std::string>& catalogs) {
  return add_repeated_option(command, "--catalog", "FILE", catalogs,
                             "A catalogue file that adds exporters or changes limits");
}

// After --catalog, for which a server has its own.
void add_store_options(CLI::App& command, StoreRequest& request) {
  const auto add = [&](const std::string& name, std::string& value, const std::string& type,
                       const std::string& help) {
    return command.add_option(name, value, help)->type_name(type)->group("Store");
  };
  CLI::Option* const data = add("--data", request.data, "DIR", "A store's folder");
  CLI::Option* const server =
      add("--server", request.server, "URL", "A running 'yieldgraph serve'");
  server->excludes(data)->excludes(command.get_option("--catalog"));
  add("--token-file", request.token_file, "FILE", "Its token (default: $YIELDGRAPH_TOKEN)")
      ->needs(server);
  add("--ca-file", request.ca_file, "FILE", "The certificates to trust")->needs(server);
}

void add_data_options(CLI::App& command, DataRequest& request) {
  command
      .add_option("--from", request.input.paths,
                  "Files, folders or .tar.gz archives; - is standard input")
      ->type_name("PATH");
  add_prometheus_options(command, request.prometheus);
  add_text_option(command, "--at", "TIME", request.at,
                  "End of the period: RFC 3339, Unix seconds, or -2h (default: the newest data)");
  add_text_option(command, "--window", "DURATION", request.window,
                  "Length of the period, as 30m or 2h (default: all of the data)");
  add_reading_options(command, request.input, request.json);
  add_catalog_option(command, request.catalogs);
  add_store_options(command, request.store);
  for (const char* const store : {"--data", "--server"}) {
    command.get_option(store)
        ->excludes(command.get_option("--from"))
        ->excludes(command.get_option("--prometheus"));
  }
}

CLI::Option* add_shared_options(CLI::App& command, SharedRequest& request) {
  CLI::Option* const store =
      command
          .add_option(
              "--store", request.store,
              "A database of PostgreSQL, as postgresql://USER@HOST/NAME, which servers share")
          ->type_name("URL");
  add_prometheus_options(command, request.prometheus)
      ->description("With --store: the metrics engine that keeps the samples");
  command
      .add_option("--remote-write", request.remote_write,
                  "Where it takes samples (default: /api/v1/write there)")
      ->type_name("URL")
      ->group("Prometheus");
  return store;
}

CLI::App* add_serve(CLI::App& app, ServeRequest& request) {
  CLI::App& command = *app.add_subcommand(
      "serve", "Watch a live cluster: keep its data, open incidents and send alerts");
  add_text_option(command, "--config", "FILE", request.config,
                  "Settings in TOML, which the other options override");
  add_text_option(command, "--data", "DIR", request.data,
                  "The store's folder (default: yieldgraph-data)");
  add_shared_options(command, request.shared);
  add_text_option(command, "--listen", "ADDRESS", request.listen,
                  "Address and port (default: 127.0.0.1:9810)");
  add_text_option(command, "--retention", "DURATION", request.retention,
                  "How long samples are kept; 0 keeps everything (default: 30d)");
  add_repeated_option(command, "--alertmanager", "URL", request.alertmanagers,
                      "Send alerts to this Alertmanager");
  add_repeated_option(command, "--webhook", "URL", request.webhooks, "Post alerts to this URL");
  add_text_option(command, "--read-token-file", "FILE", request.read_token_file,
                  "Tokens that may only read, one on each line");
  add_text_option(command, "--write-token-file", "FILE", request.write_token_file,
                  "Tokens that may only write");
  command.add_flag("--no-auth", request.no_auth,
                   "Let anybody who can connect read and write, on any address");
  add_text_option(command, "--timezone", "ZONE", request.timezone,
                  "Zone of times written without one (default: local)");
  add_catalog_option(command, request.catalogs);
  return &command;
}

CLI::App* add_import(CLI::App& app, ImportRequest& request) {
  CLI::App& command =
      *app.add_subcommand("import", "Put files into a store (default: the folder yieldgraph-data)");
  command
      .add_option("PATH,--from", request.input.paths,
                  "Files, folders or .tar.gz archives; - is standard input")
      ->type_name("");
  command.add_option("--job", request.job, "The job of data that names none")->type_name("JOB");
  add_prometheus_options(command, request.prometheus)->excludes("--from")->excludes("--job");
  add_text_option(command, "--window", "DURATION", request.window,
                  "How much to take from Prometheus, as 7d");
  add_text_option(command, "--at", "TIME", request.at,
                  "The end of that (default: its newest data)");
  add_reading_options(command, request.input, request.json);
  add_catalog_option(command, request.catalogs);
  add_store_options(command, request.store);
  return &command;
}

CLI::App* add_backup(CLI::App& app, BackupRequest& request) {
  CLI::App& command = *app.add_subcommand("backup", "Copy a store, even while its server runs");
  command.add_option("TO", request.to, "A new or empty folder")->type_name("")->required();
  add_text_option(command, "--data", "DIR", request.data,
                  "The store's folder (default: yieldgraph-data)");
  return &command;
}

CLI::App* add_migrate(CLI::App& app, MigrateRequest& request) {
  CLI::App& command =
      *app.add_subcommand("migrate", "Copy a store's folder to PostgreSQL and a metrics engine");
  add_text_option(command, "--data", "DIR", request.data,
                  "The store's folder (default: yieldgraph-data)");
  add_shared_options(command, request.shared)->required();
  command.get_option("--prometheus")->required();
  command.add_flag("--no-samples", request.no_samples,
                   "Leave out the samples, which the engine has already");
  return &command;
}

CLI::App* add_diagnose(CLI::App& app, DiagnoseRequest& request) {
  CLI::App* command = app.add_subcommand(
      "diagnose", "Say whether a job is slow or hung, why, at what cost, and what to do");
  command->add_option("JOB", request.job, "The job's id (default: every job, worst first)")
      ->type_name("")
      // Reports name a job as job/48213, and people paste that.
      ->transform([](const std::string& id) { return id.starts_with("job/") ? id.substr(4) : id; });
  add_data_options(*command, request);
  add_text_option(*command, "--html", "FILE", request.html,
                  "Also write the job's web page as one file, to attach to a ticket");
  command->footer("Example: yieldgraph diagnose 48213 --from incident/");
  return command;
}

CLI::App* add_yield(CLI::App& app, YieldRequest& request) {
  CLI::App* command = app.add_subcommand("yield", "Say where the reserved GPU-hours went");
  command->add_option("JOB", request.job, "The job's id (default: every job)")->type_name("");
  command->add_option("--by", request.by, "job (the default), user, account, host or cause")
      ->type_name("KEY");
  add_data_options(*command, request);
  command->add_flag("--csv", request.csv, "Print the rows as CSV")->excludes("--json");
  const auto add_term = [&](std::string name, const std::string& type, const std::string& help) {
    const auto take = [&request, name](const std::vector<std::string>& values) {
      for (const std::string& value : values) request.terms.emplace_back(name, value);
    };
    std::ranges::replace(name, '_', '-');
    command->add_option_function<std::vector<std::string>>("--" + name, take, help)
        ->type_name(type)
        ->allow_extra_args(false);
  };
  add_term("price", "N", "The price of a GPU-hour");
  add_term("target", "TARGET",
           "[PATTERN:]step_s=N, tokens_per_s=N or mfu=N; may be repeated (default: own best pace)");
  add_term("job_gpus", "N", "GPUs of a job for which no source says");
  add_term("host_gpus", "N", "GPUs of a host for which no source says");
  add_term("peak_tflops", "N", "For MFU: the peak of a GPU whose model is not known");
  command->footer("Example: yieldgraph yield --by cause --window 7d --price 2.5 --from week/");
  return command;
}

CLI::App* add_coverage(CLI::App& app, CoverageRequest& request) {
  CLI::App* command = app.add_subcommand(
      "coverage", "Say what cannot be seen, and which setting or file would reveal it");
  add_data_options(*command, request);
  return command;
}

CLI::App* add_query(CLI::App& app, QueryRequest& request) {
  CLI::App* command =
      app.add_subcommand("query", "Answer SQL over the graph, the series and the findings");
  command->add_option("SQL", request.sql, "One SELECT statement, in SQLite's dialect")
      ->type_name("");
  add_data_options(*command, request);
  command->add_flag("--csv", request.csv, "Print CSV")->excludes("--json");
  add_text_option(*command, "--timeout", "DURATION", request.timeout,
                  "The longest that the statement may run (default: 30s)");
  add_text_option(*command, "--max-memory", "MIB", request.max_memory,
                  "The most that it may take to sort, group and return rows (default: 512)");
  add_text_option(*command, "--max-rows", "N", request.max_rows,
                  "The most rows that it may return (default: 1000000)");
  command->footer(
      "Tables: SELECT name FROM sqlite_schema. Columns: PRAGMA table_xinfo(anomalies).\n"
      "Example: yieldgraph query \"SELECT * FROM blast_radius('switch/leaf-3')\" --from incident/");
  return command;
}

CLI::App* add_export(CLI::App& app, ExportRequest& request) {
  CLI::App* command = app.add_subcommand(
      "export", "Write the graph, or a job's subgraph, as GraphML, DOT, or CSV for Cypher");
  command
      ->add_option("JOB", request.start, "A job's id, or any entity's (default: the whole graph)")
      ->type_name("");
  add_data_options(*command, request);
  command
      ->add_option("--format", request.format,
                   "graphml, dot, csv or json (default: by the ending of --out, else graphml)")
      ->type_name("NAME")
      ->excludes("--json");
  command
      ->add_option("-o,--out", request.out,
                   "The file (default: standard output); for csv, the folder of its two files")
      ->type_name("PATH");
  command->footer("Example: yieldgraph export 48213 --from incident/ --out job.graphml");
  return command;
}

CLI::App* add_capture(CLI::App& app, CaptureRequest& request) {
  constexpr double kLongestTimeout = 3600;
  CLI::App* command =
      app.add_subcommand("capture", "Save what this host's tools print, to be diagnosed elsewhere");
  command->add_option("JOB", request.job, "The job's id")->type_name("")->required();
  command->add_option("-o,--out", request.out, "The new file (default: yieldgraph-JOB-HOST.tar.gz)")
      ->type_name("FILE");
  command->add_option("--timeout", request.timeout, "Seconds to wait for each tool (default: 60)")
      ->type_name("N")
      ->check(CLI::Range(0.1, kLongestTimeout).description(""));
  add_prometheus_options(*command, request.prometheus);
  add_text_option(*command, "--window", "DURATION", request.window,
                  "How far back its samples are wanted (default: the job's last 24h)");
  return command;
}

CLI::App* add_agent(CLI::App& app, AgentRequest& request) {
  constexpr double kMostMib = 1 << 20;
  CLI::App* command = app.add_subcommand(
      "agent", "Send this host's wiring, GPU holders, kernel events and jobs' output to a server");
  agent::Options& options = request.options;
  const auto add = [&](const char* name, auto& value, const char* type, const char* help) {
    return command->add_option(name, value, help)->type_name(type)->capture_default_str();
  };
  CLI::Option* server = add("--server", options.server, "URL", "Where 'yieldgraph serve' listens");
  command->add_flag("--once", request.once, "Print one report, which --from reads, and stop")
      ->excludes(server);
  add("--token-file", options.token_file, "FILE", "Its write token (default: $YIELDGRAPH_TOKEN)");
  add("--ca-file", options.ca_file, "FILE", "Certificates to trust in place of the system's");
  add("--host", options.host, "NAME", "This host's name (default: the kernel's)");
  add("--root", options.root, "DIR", "The folder that holds sys, proc, dev and var");
  add("--jobs-dir", options.jobs_dir, "DIR", "Where jobs write")->envname("YIELDGRAPH_DIR");
  add("--jobs-mib", options.jobs_mib, "N", "Size beyond which jobs' files are removed early")
      ->check(CLI::Range(0.001, kMostMib).description(""));
  add("--spool", options.spool, "DIR", "Where reports wait while the server is away");
  add("--spool-mib", options.spool_mib, "N", "Size beyond which the oldest reports are dropped")
      ->check(CLI::Range(0.001, kMostMib).description(""));
  add("--interval", options.interval, "N", "Seconds between rounds")
      ->check(CLI::Range(0.01, 60.0).description(""));
  return command;
}

CLI::App* add_inspect(CLI::App& app, InspectRequest& request) {
  CLI::App* command = app.add_subcommand("inspect", "Say what is understood from each file");
  command
      ->add_option("PATH", request.input.paths,
                   "Files, folders or .tar.gz archives; - is standard input")
      ->type_name("")
      ->required();
  add_reading_options(*command, request.input, request.json);
  return command;
}

CLI::App* add_demo(CLI::App& app, DemoRequest& request) {
  CLI::App* command = app.add_subcommand(
      "demo", "Serve a live simulated cluster, in which to inject faults and watch them be found");
  command->option_defaults()->always_capture_default();
  command->add_option("--listen", request.listen, "Loopback address and port")
      ->type_name("ADDRESS");
  command->add_option("--gpus", request.gpus, "GPUs of its main job")
      ->type_name("N")
      ->check(CLI::Range(64, 4096).description(""));
  return command;
}

CLI::App* add_simulate(CLI::App& app, SimulateRequest& request) {
  CLI::App* command =
      app.add_subcommand("simulate", "Write the files of a simulated incident, and its truth");
  SimulationOptions& options = request.options;
  command->option_defaults()->always_capture_default();
  command->add_option("--out", options.out, "Folder to write; the truth goes to DIR.truth.json")
      ->type_name("DIR");
  // The conversion alone would turn -1 into a huge seed.
  const auto digits_only = [](const std::string& text) {
    const bool whole = text.find_first_not_of("0123456789") == std::string::npos;
    return whole ? std::string() : text + " is not a whole number of 0 or more";
  };
  command->add_option("--seed", options.seed, "The same seed and options give the same files")
      ->type_name("N")
      ->check(digits_only);
  command->add_option("--gpus", options.gpus, "GPUs of the job")->type_name("N");
  command->add_option("--minutes", options.minutes, "Length of the data")->type_name("N");
  command->add_option("--fault", options.fault, "none, random, one of --list-faults, or two as a,b")
      ->type_name("NAME");
  command
      ->add_option("--shape", options.shape,
                   fmt::format("random, {}", fmt::join(shape_names(), ", ")))
      ->type_name("NAME");
  command->add_option("--evidence", options.evidence, "random, steps, log, exporters, defaults")
      ->type_name("LEVEL");
  command->add_option("--fabric", options.fabric, "random, infiniband, ethernet")
      ->type_name("KIND");
  command->add_flag("--requeue", options.requeue,
                    "End the job, and start it again from a checkpoint");
  command->add_flag("--list-faults", request.list_faults, "Print the faults' names, and stop");
  return command;
}

// A mistyped command would otherwise be reported as a missing one.
void check_command(CLI::App& app, std::span<const std::string> arguments) {
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
  if (!arguments.empty() &&
      (arguments[0].starts_with('-') || std::ranges::count(names, arguments[0]) > 0)) {
    return;
  }
  throw InputError(fmt::format("{}; the commands are {}. See 'yieldgraph --help'.",
                               arguments.empty()
                                   ? "no command was given"
                                   : fmt::format("there is no command '{}'", arguments[0]),
                               fmt::join(names, ", ")));
}

}  // namespace

Request parse_arguments(std::span<const std::string> arguments) {
  CLI::App app("Tells why a training job on a GPU cluster is slow or hung.", "yieldgraph");
  app.set_version_flag("--version", "yieldgraph " YIELDGRAPH_VERSION, "Print the version and exit");
  app.require_subcommand(1);
  DiagnoseRequest diagnose;
  YieldRequest yield;
  CoverageRequest coverage;
  QueryRequest query;
  ExportRequest graph_export;
  CaptureRequest capture;
  AgentRequest agent;
  InspectRequest inspect;
  SimulateRequest simulate;
  const CLI::App* const diagnose_command = add_diagnose(app, diagnose);
  const CLI::App* const yield_command = add_yield(app, yield);
  const CLI::App* const coverage_command = add_coverage(app, coverage);
  const CLI::App* const query_command = add_query(app, query);
  const CLI::App* const export_command = add_export(app, graph_export);
  const CLI::App* const inspect_command = add_inspect(app, inspect);
  const CLI::App* const capture_command = add_capture(app, capture);
  ServeRequest serve;
  ImportRequest import;
  BackupRequest backup;
  const CLI::App* const serve_command = add_serve(app, serve);
  const CLI::App* const import_command = add_import(app, import);
  const CLI::App* const backup_command = add_backup(app, backup);
  MigrateRequest migrate;
  const CLI::App* const migrate_command = add_migrate(app, migrate);
  DemoRequest demo;
  const CLI::App* const demo_command = add_demo(app, demo);
  const CLI::App* const agent_command = add_agent(app, agent);
  add_simulate(app, simulate);

  check_command(app, arguments);
  try {
    app.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::CallForHelp&) {
    return PrintRequest{app.help()};
  } catch (const CLI::CallForVersion& version) {
    return PrintRequest{fmt::format("{}\n", version.what())};
  } catch (const CLI::ParseError& error) {
    const std::vector<CLI::App*> chosen = app.get_subcommands();
    throw InputError(fmt::format("{}. See 'yieldgraph {}--help'.", error.what(),
                                 chosen.empty() ? "" : chosen.front()->get_name() + " "));
  }
  if (diagnose_command->parsed()) return diagnose;
  if (yield_command->parsed()) return yield;
  if (inspect_command->parsed()) return inspect;
  if (coverage_command->parsed()) return coverage;
  if (query_command->parsed()) return query;
  if (export_command->parsed()) return graph_export;
  if (capture_command->parsed()) return capture;
  if (serve_command->parsed()) return serve;
  if (import_command->parsed()) return import;
  if (backup_command->parsed()) return backup;
  if (migrate_command->parsed()) return migrate;
  if (demo_command->parsed()) return demo;
  if (agent_command->parsed()) return agent;
  return simulate;
}

}  // namespace yg
