# Written by tests/release/record.py.
python:
  orchestrator.AttemptStatus:
    attributes: [created_at, driver_node, executors, exit_code, finished_at, links, name, namespace, number,
      on_spot, reason, started_at, state]
    required: [number, name, namespace, state, created_at]
  orchestrator.BerthError:
    attributes: [code, message, reason, remedy, status]
    caught as: [Exception]
    positional: [message]
    keywords: [message, remedy, code]
    required: [message, remedy]
  orchestrator.BerthError.to_json: {call: plain}
  orchestrator.BlockingClient:
    attributes: [server]
    positional: [server]
    keywords: [server, token]
  orchestrator.BlockingClient.__enter__: {call: plain}
  orchestrator.BlockingClient.cancel:
    call: plain
    positional: [job_id]
    keywords: [job_id]
    required: [job_id]
  orchestrator.BlockingClient.check:
    call: plain
    positional: [job]
    keywords: [job]
    required: [job]
  orchestrator.BlockingClient.close: {call: plain}
  orchestrator.BlockingClient.events:
    call: plain
    positional: [job_id]
    keywords: [job_id, after]
    required: [job_id]
  orchestrator.BlockingClient.get:
    call: plain
    positional: [job_id]
    keywords: [job_id]
    required: [job_id]
  orchestrator.BlockingClient.jobs:
    call: plain
    keywords: [states, queue, limit]
  orchestrator.BlockingClient.logs:
    call: plain
    positional: [job_id]
    keywords: [job_id, follow]
    required: [job_id]
  orchestrator.BlockingClient.submit:
    call: plain
    positional: [job]
    keywords: [job, base, idempotency_key, dry_run, on_progress]
    required: [job]
  orchestrator.BlockingClient.upload:
    call: plain
    positional: [archive]
    keywords: [archive, on_progress]
    required: [archive]
  orchestrator.BlockingClient.wait:
    call: plain
    positional: [job_id]
    keywords: [job_id, timeout]
    required: [job_id]
  orchestrator.Client:
    attributes: [server]
    positional: [server]
    keywords: [server, token]
  orchestrator.Client.__aenter__: {call: await}
  orchestrator.Client.aclose: {call: await}
  orchestrator.Client.cancel:
    call: await
    positional: [job_id]
    keywords: [job_id]
    required: [job_id]
  orchestrator.Client.check:
    call: await
    positional: [job]
    keywords: [job]
    required: [job]
  orchestrator.Client.events:
    call: async for
    positional: [job_id]
    keywords: [job_id, after]
    required: [job_id]
  orchestrator.Client.get:
    call: await
    positional: [job_id]
    keywords: [job_id]
    required: [job_id]
  orchestrator.Client.jobs:
    call: async for
    keywords: [states, queue, limit]
  orchestrator.Client.logs:
    call: async for
    positional: [job_id]
    keywords: [job_id, follow]
    required: [job_id]
  orchestrator.Client.submit:
    call: await
    positional: [job]
    keywords: [job, base, idempotency_key, dry_run, on_progress]
    required: [job]
  orchestrator.Client.upload:
    call: await
    positional: [archive]
    keywords: [archive, on_progress]
    required: [archive]
  orchestrator.Client.wait:
    call: await
    positional: [job_id]
    keywords: [job_id, timeout]
    required: [job_id]
  orchestrator.Conflict:
    attributes: [code, message, reason, remedy, status]
    caught as: [BerthError, Exception]
    positional: [message]
    keywords: [message, remedy, code]
    required: [message, remedy]
  orchestrator.Conflict.to_json: {call: plain}
  orchestrator.Event:
    attributes: [attempt, executors, id, job_id, name, reason, state, time, user]
    required: [id, job_id, name, state, time]
  orchestrator.Executors:
    attributes: [nodes, pending, running, wanted]
    required: [wanted]
  orchestrator.Fault:
    attributes: [field, fix, line, path, problem, source, summary]
    positional: [path, problem, fix, source, line]
    keywords: [path, problem, fix, source, line]
    required: [path, problem, fix]
  orchestrator.Forbidden:
    attributes: [code, message, reason, remedy, status]
    caught as: [BerthError, Exception]
    positional: [message]
    keywords: [message, remedy, code]
    required: [message, remedy]
  orchestrator.Forbidden.to_json: {call: plain}
  orchestrator.InvalidInput:
    attributes: [code, faults, message, reason, remedy, status]
    caught as: [BerthError, Exception]
    positional: [faults]
    keywords: [faults, code]
    required: [faults]
  orchestrator.InvalidInput.of:
    call: plain
    positional: [problem, fix]
    keywords: [problem, fix, path, source]
    required: [problem, fix]
  orchestrator.InvalidInput.to_json: {call: plain}
  orchestrator.JobStatus:
    attributes: [attempts, cancel_requested, executors, finished_at, id, links, name, number, position,
      priority, queue, reason, state, submitted_at, user, warnings]
    required: [id, number, name, queue, priority, state, submitted_at]
  orchestrator.Links:
    attributes: [history, spark_ui]
  orchestrator.NotFound:
    attributes: [code, message, reason, remedy, status]
    caught as: [BerthError, Exception]
    positional: [message]
    keywords: [message, remedy, code]
    required: [message, remedy]
  orchestrator.NotFound.to_json: {call: plain}
  orchestrator.Reason:
    attributes: [code, message, remedy]
    positional: [code, message, remedy]
    keywords: [code, message, remedy]
    required: [code, message, remedy]
  orchestrator.Reason.to_json: {call: plain}
  orchestrator.State:
    members: {QUEUED: queued, STARTING: starting, RUNNING: running, SUCCEEDED: succeeded, FAILED: failed,
      CANCELLED: cancelled}
  orchestrator.State.is_final: {}
  orchestrator.State.is_live: {}
  orchestrator.Unavailable:
    attributes: [code, message, reason, remedy, status]
    caught as: [BerthError, Exception]
    positional: [message]
    keywords: [message, remedy, code]
    required: [message, remedy]
  orchestrator.Unavailable.to_json: {call: plain}
  orchestrator.check.Report:
    attributes: [driver_node, executor_nodes, executors_placed, executors_wanted, launches, name, reasons,
      unmodelled, verdict]
    positional: [name, verdict, driver_node, executors_wanted, executor_nodes, reasons, unmodelled]
    keywords: [name, verdict, driver_node, executors_wanted, executor_nodes, reasons, unmodelled]
    required: [name, verdict, driver_node, executors_wanted, executor_nodes, reasons, unmodelled]
  orchestrator.check.Report.from_json:
    call: plain
    positional: [content]
    keywords: [content]
    required: [content]
  orchestrator.check.Report.to_json: {call: plain}
  orchestrator.check.check_files:
    call: plain
    positional: [job]
    keywords: [job, cluster, config]
    required: [job, cluster]
  orchestrator.check.check_job:
    call: plain
    positional: [config, job, cluster]
    keywords: [config, job, cluster, admitted]
    required: [config, job, cluster]
  orchestrator.check.load_cluster:
    call: plain
    positional: [path]
    keywords: [path]
    required: [path]
  orchestrator.check.place_plan:
    call: plain
    positional: [config, plan, cluster, pods]
    keywords: [config, plan, cluster, pods]
    required: [config, plan, cluster]
  orchestrator.check.read_snapshot:
    call: plain
    positional: [data, source]
    keywords: [data, source]
    required: [data, source]
  orchestrator.check.scrub:
    call: plain
    positional: [obj]
    keywords: [obj]
    required: [obj]
  simulator.Cluster:
    attributes: [layout, nodes, policies, state, version]
    positional: [state, policies]
    keywords: [state, policies]
  simulator.Cluster.add:
    call: plain
    positional: [obj]
    keywords: [obj]
    required: [obj]
  simulator.Cluster.add_nodes:
    call: plain
    positional: [nodes]
    keywords: [nodes]
    required: [nodes]
  simulator.Cluster.add_pod:
    call: plain
    positional: [pod]
    keywords: [pod]
    required: [pod]
  simulator.Cluster.at_rest: {call: plain}
  simulator.Cluster.bind:
    call: plain
    positional: [pod, node]
    keywords: [pod, node]
    required: [pod, node]
  simulator.Cluster.candidate:
    call: plain
    positional: [pod]
    keywords: [pod]
    required: [pod]
  simulator.Cluster.copy: {call: plain}
  simulator.Cluster.evaluate:
    call: plain
    positional: [pod]
    keywords: [pod]
    required: [pod]
  simulator.Cluster.evictions: {call: plain}
  simulator.Cluster.follow_quotas:
    call: plain
    positional: [other]
    keywords: [other]
    required: [other]
  simulator.Cluster.from_objects:
    call: plain
    positional: [objects]
    keywords: [objects]
    required: [objects]
  simulator.Cluster.keeping:
    call: plain
    positional: [keep, nodes]
    keywords: [keep, nodes]
    required: [keep]
  simulator.Cluster.node:
    call: plain
    positional: [name]
    keywords: [name]
    required: [name]
  simulator.Cluster.refusals:
    call: plain
    positional: [pod]
    keywords: [pod]
    required: [pod]
  simulator.Cluster.remove:
    call: plain
    positional: [obj]
    keywords: [obj]
    required: [obj]
  simulator.Cluster.remove_pod:
    call: plain
    positional: [namespace, name]
    keywords: [namespace, name]
    required: [namespace, name]
  simulator.Cluster.schedule:
    call: plain
    positional: [pod]
    keywords: [pod]
    required: [pod]
  simulator.Evaluation:
    attributes: [feasible, message, scores]
    positional: [feasible, message, scores]
    keywords: [feasible, message, scores]
    required: [feasible, message, scores]
  simulator.Gang:
    attributes: [driver, executor, executors, manifests, min_executors, needed]
    positional: [driver, executor, executors, min_executors]
    keywords: [driver, executor, executors, min_executors]
    required: [driver, executor, executors]
  simulator.Gang.labelled:
    call: plain
    positional: [driver_labels, executor_labels]
    keywords: [driver_labels, executor_labels]
    required: [driver_labels, executor_labels]
  simulator.Gang.pods:
    call: plain
    positional: [cluster]
    keywords: [cluster]
    required: [cluster]
  simulator.InvalidObject:
    caught as: [ValueError, Exception]
    positional: [obj, error]
    keywords: [obj, error]
    required: [obj, error]
  simulator.NodePool:
    attributes: [allocatable, labels, max_nodes, name, taints]
    positional: [name, max_nodes, allocatable, labels, taints]
    keywords: [name, max_nodes, allocatable, labels, taints]
    required: [name, max_nodes, allocatable]
  simulator.NodePool.claim_on:
    call: plain
    positional: [node]
    keywords: [node]
    required: [node]
  simulator.NodePool.parse:
    call: plain
    positional: [pool]
    keywords: [pool]
    required: [pool]
  simulator.Obstacle:
    attributes: [full_pools, refusals, rejections, requests, role, seated]
    positional: [role, seated, requests, refusals, rejections, full_pools]
    keywords: [role, seated, requests, refusals, rejections, full_pools]
    required: [role, seated, requests, refusals, rejections, full_pools]
  simulator.OutOfRange:
    attributes: [bound, container, limit, limit_range, request, resource, rule]
    positional: [limit_range, container, resource, rule, bound, request, limit]
    keywords: [limit_range, container, resource, rule, bound, request, limit]
    required: [limit_range, container, resource, rule, bound, request, limit]
  simulator.OverQuota:
    attributes: [hard, quota, resource, used, wanted]
    positional: [quota, resource, wanted, used, hard]
    keywords: [quota, resource, wanted, used, hard]
    required: [quota, resource, wanted, used, hard]
  simulator.Placement:
    attributes: [driver_node, evictions, executor_nodes, new_nodes, obstacles, placed, tempting_node,
      unmodelled, verdict]
    positional: [verdict, driver_node, executor_nodes, new_nodes, obstacles, unmodelled, tempting_node,
      evictions]
    keywords: [verdict, driver_node, executor_nodes, new_nodes, obstacles, unmodelled, tempting_node,
      evictions]
    required: [verdict, driver_node, executor_nodes, new_nodes, obstacles, unmodelled, tempting_node,
      evictions]
  simulator.Refusal: {}
  simulator.Rejection:
    attributes: [causes, nodes, pools, shortfalls]
    positional: [nodes, pools, causes, shortfalls]
    keywords: [nodes, pools, causes, shortfalls]
    required: [nodes, pools, causes, shortfalls]
  simulator.Requirement:
    attributes: [key, operator, values]
    unpacks into: 3
    positional: [key, operator, values]
    keywords: [key, operator, values]
    required: [key, operator]
  simulator.Requirement.accepts:
    call: plain
    positional: [value]
    keywords: [value]
    required: [value]
  simulator.Requirement.parse:
    call: plain
    positional: [expression]
    keywords: [expression]
    required: [expression]
  simulator.Role: {}
  simulator.Shortfall:
    attributes: [allocatable, free, resource, wanted]
    positional: [resource, wanted, free, allocatable]
    keywords: [resource, wanted, free, allocatable]
    required: [resource, wanted, free, allocatable]
  simulator.Taint:
    attributes: [effect, is_passing, key, value]
    unpacks into: 3
    positional: [key, value, effect]
    keywords: [key, value, effect]
    required: [key, value, effect]
  simulator.Taint.is_tolerated_by:
    call: plain
    positional: [pod]
    keywords: [pod]
    required: [pod]
  simulator.Taint.parse:
    call: plain
    positional: [taint]
    keywords: [taint]
    required: [taint]
  simulator.Unspecified:
    attributes: [containers, quota, resource]
    positional: [quota, resource, containers]
    keywords: [quota, resource, containers]
    required: [quota, resource, containers]
  simulator.Verdict:
    members: {FITS: fits, PARTIAL: partial, SCALE_UP: scale-up, UNKNOWN: unknown, WAIT: wait, NEVER: never}
  simulator.Verdict.is_better_than:
    call: plain
    positional: [other]
    keywords: [other]
    required: [other]
  simulator.Verdict.launches: {}
  simulator.admission.Decision:
    attributes: [action, cause, detail, driver_node, id, placement]
    unpacks into: 6
    positional: [id, action, cause, placement, detail, driver_node]
    keywords: [id, action, cause, placement, detail, driver_node]
    required: [id, action, cause, placement, detail]
  simulator.admission.Ledger:
    positional: [live, job_label]
    keywords: [live, job_label]
  simulator.admission.Ledger.add:
    call: plain
    positional: [job]
    keywords: [job]
    required: [job]
  simulator.admission.Ledger.catch_up:
    call: plain
    positional: [cluster, pools]
    keywords: [cluster, pools]
    required: [cluster, pools]
  simulator.admission.Ledger.claim_when_drained:
    call: plain
    positional: [job]
    keywords: [job]
    required: [job]
  simulator.admission.Ledger.drained: {call: plain}
  simulator.admission.Ledger.remove:
    call: plain
    positional: [job_id]
    keywords: [job_id]
    required: [job_id]
  simulator.admission.Ledger.reservations: {call: plain}
  simulator.admission.Live:
    attributes: [endless, gang, id, queue, shape]
    positional: [id, queue, gang, shape, endless]
    keywords: [id, queue, gang, shape, endless]
    required: [id, queue, gang, shape]
  simulator.admission.QueueRules:
    attributes: [limits, weight]
    positional: [weight, limits]
    keywords: [weight, limits]
  simulator.admission.Waiting:
    attributes: [gang, id, number, priority, queue, shape, since]
    positional: [id, queue, priority, number, since, gang, shape]
    keywords: [id, queue, priority, number, since, gang, shape]
    required: [id, queue, priority, number, since, gang, shape]
  simulator.admission.decide:
    call: plain
    positional: [cluster, waiting, live]
    keywords: [cluster, waiting, live, queues, pools, slots, now, job_label]
    required: [cluster, waiting, live, queues, slots, now]
  simulator.admission.exceeds_limits:
    call: plain
    positional: [gang, rules]
    keywords: [gang, rules]
    required: [gang, rules]
  simulator.admission.prepare:
    call: plain
    positional: [cluster]
    keywords: [cluster]
    required: [cluster]
  simulator.causes.AffinityUnmet:
    attributes: [message, term]
    positional: [term]
    keywords: [term]
    required: [term]
  simulator.causes.AntiAffinityUnmet:
    attributes: [message, term]
    positional: [term]
    keywords: [term]
    required: [term]
  simulator.causes.Cordoned:
    attributes: [message]
  simulator.causes.Insufficient:
    attributes: [message, resource]
    positional: [resource]
    keywords: [resource]
    required: [resource]
  simulator.causes.LabelMismatch:
    attributes: [in_node_selector, message, requirement]
    positional: [requirement, in_node_selector]
    keywords: [requirement, in_node_selector]
    required: [requirement, in_node_selector]
  simulator.causes.NoTopologyLabel:
    attributes: [constraint, message]
    positional: [constraint]
    keywords: [constraint]
    required: [constraint]
  simulator.causes.NotNamed:
    attributes: [message, names]
    positional: [names]
    keywords: [names]
    required: [names]
  simulator.causes.OtherNodeName:
    attributes: [message, name]
    positional: [name]
    keywords: [name]
    required: [name]
  simulator.causes.PortTaken:
    attributes: [message, port]
    positional: [port]
    keywords: [port]
    required: [port]
  simulator.causes.Repelled:
    attributes: [message, term]
    positional: [term]
    keywords: [term]
    required: [term]
  simulator.causes.TooSkewed:
    attributes: [constraint, message]
    positional: [constraint]
    keywords: [constraint]
    required: [constraint]
  simulator.causes.UntoleratedTaint:
    attributes: [message, taint]
    positional: [taint]
    keywords: [taint]
    required: [taint]
  simulator.place:
    call: plain
    positional: [cluster, gang, pools]
    keywords: [cluster, gang, pools]
    required: [cluster, gang]
  simulator.replay.Blueprint:
    attributes: [gang, shape]
    positional: [gang, shape]
    keywords: [gang, shape]
    required: [gang, shape]
  simulator.replay.Blueprint.gang_of:
    call: plain
    positional: [job_id]
    keywords: [job_id]
    required: [job_id]
  simulator.replay.Change:
    attributes: [at, cause, detail, phase]
    unpacks into: 4
    positional: [at, phase, cause, detail]
    keywords: [at, phase, cause, detail]
    required: [at, phase]
  simulator.replay.JobResult:
    attributes: [attempts, fell_back, name, outcome, queue, submitted, timeline, wait]
    positional: [name, queue, attempts, fell_back, timeline]
    keywords: [name, queue, attempts, fell_back, timeline]
    required: [name, queue, attempts, fell_back, timeline]
  simulator.replay.NodeLoss:
    attributes: [at, node]
    positional: [at, node]
    keywords: [at, node]
    required: [at, node]
  simulator.replay.NodeResult:
    attributes: [added, levels, node, removed]
    positional: [node, added, removed, levels]
    keywords: [node, added, removed, levels]
    required: [node, added]
  simulator.replay.NodeResult.spans:
    call: plain
    positional: [end]
    keywords: [end]
    required: [end]
  simulator.replay.OUTCOMES:
    values: [finished, stuck, refused, failed]
  simulator.replay.Phase:
    members: {QUEUED: queued, STARTING: starting, STARVED: starved, RUNNING: running, FINISHED: finished,
      FAILED: failed, REFUSED: refused, STUCK: stuck}
  simulator.replay.Result:
    attributes: [end, jobs, makespan, nodes, start]
    positional: [jobs, nodes, end]
    keywords: [jobs, nodes, end]
    required: [jobs, nodes, end]
  simulator.replay.Result.ending:
    call: plain
    positional: [phase]
    keywords: [phase]
    required: [phase]
  simulator.replay.Result.utilisation:
    call: plain
    positional: [resource]
    keywords: [resource]
    required: [resource]
  simulator.replay.RetryRules:
    attributes: [budgets, healthy_run, longest_delay, reclaims_before_fallback]
    positional: [budgets, reclaims_before_fallback, longest_delay, healthy_run]
    keywords: [budgets, reclaims_before_fallback, longest_delay, healthy_run]
    required: [budgets, reclaims_before_fallback, longest_delay]
  simulator.replay.Settings:
    attributes: [driver_delay, executor_delay, max_running, max_starting, node_delay, policy, pools, queues,
      retries, spot_fallback_after, start_timeout]
    keywords: [retries, policy, queues, pools, max_starting, max_running, start_timeout, spot_fallback_after,
      driver_delay, executor_delay, node_delay]
    required: [retries]
  simulator.replay.Submission:
    attributes: [at, blueprint, duration, name, on_demand, priority, queue, retries, retry_delay, timeout]
    positional: [name, at, duration, blueprint, on_demand, queue, priority, retries, retry_delay, timeout]
    keywords: [name, at, duration, blueprint, on_demand, queue, priority, retries, retry_delay, timeout]
    required: [name, at, duration, blueprint]
  simulator.replay.replay:
    call: plain
    positional: [cluster, submissions, losses, settings, on_progress]
    keywords: [cluster, submissions, losses, settings, on_progress]
    required: [cluster, submissions, losses, settings]
commands:
  berth run:
    positional: [FILE, ARG]
    required: [FILE]
    switches: [--isolate]
    options: [--server, --idempotency-key, --output, -o, --config, --backend, --database, --data-dir,
      --kubeconfig, --cluster, --job-seconds, --set, --conf, -c, --properties-file, --name, --class, --master,
      --deploy-mode, --queue, --proxy-user, --py-files, --files, --jars, --archives, --packages, --exclude-packages,
      --repositories, --driver-memory, --driver-cores, --driver-java-options, --driver-class-path, --driver-library-path,
      --executor-memory, --executor-cores, --num-executors]
    choices:
      --output: [text, yaml, json]
      --backend: [local, operator, direct, simulated]
      --deploy-mode: [client, cluster]
    environment:
      --server: [BERTH_SERVER]
      --config: [BERTH_CONFIG]
      --database: [BERTH_DATABASE]
      --data-dir: [BERTH_DATA_DIR]
  berth submit:
    positional: [FILE, ARG]
    required: [FILE]
    options: [--server, --idempotency-key, --output, -o, --set, --conf, -c, --properties-file, --name,
      --class, --master, --deploy-mode, --queue, --proxy-user, --py-files, --files, --jars, --archives,
      --packages, --exclude-packages, --repositories, --driver-memory, --driver-cores, --driver-java-options,
      --driver-class-path, --driver-library-path, --executor-memory, --executor-cores, --num-executors]
    choices:
      --output: [text, yaml, json]
      --deploy-mode: [client, cluster]
    environment:
      --server: [BERTH_SERVER]
  berth list:
    options: [--state, --queue, --limit, --server, --output, -o]
    choices:
      --state: [queued, starting, running, succeeded, failed, cancelled]
      --output: [text, yaml, json]
    environment:
      --server: [BERTH_SERVER]
  berth status:
    positional: [ID]
    required: [ID]
    options: [--server, --output, -o]
    choices:
      --output: [text, yaml, json]
    environment:
      --server: [BERTH_SERVER]
  berth watch:
    positional: [ID]
    required: [ID]
    options: [--server, --output, -o]
    choices:
      --output: [text, yaml, json]
    environment:
      --server: [BERTH_SERVER]
  berth logs:
    positional: [ID]
    required: [ID]
    switches: [--follow, -f]
    options: [--server]
    environment:
      --server: [BERTH_SERVER]
  berth cancel:
    positional: [ID]
    required: [ID]
    options: [--server, --output, -o]
    choices:
      --output: [text, yaml, json]
    environment:
      --server: [BERTH_SERVER]
  berth render:
    positional: [FILE, ARG]
    required: [FILE]
    switches: [--pods, --explain]
    options: [--output, -o, --config, --backend, --database, --data-dir, --kubeconfig, --cluster, --set,
      --conf, -c, --properties-file, --name, --class, --master, --deploy-mode, --queue, --proxy-user,
      --py-files, --files, --jars, --archives, --packages, --exclude-packages, --repositories, --driver-memory,
      --driver-cores, --driver-java-options, --driver-class-path, --driver-library-path, --executor-memory,
      --executor-cores, --num-executors]
    choices:
      --output: [text, yaml, json]
      --backend: [local, operator, direct, simulated]
      --deploy-mode: [client, cluster]
    environment:
      --config: [BERTH_CONFIG]
      --database: [BERTH_DATABASE]
      --data-dir: [BERTH_DATA_DIR]
  berth check:
    positional: [FILE]
    required: [FILE]
    options: [--server, --output, -o, --config, --backend, --database, --data-dir, --kubeconfig, --cluster,
      --set, --conf, -c, --properties-file, --name, --class, --master, --deploy-mode, --queue, --proxy-user,
      --py-files, --files, --jars, --archives, --packages, --exclude-packages, --repositories, --driver-memory,
      --driver-cores, --driver-java-options, --driver-class-path, --driver-library-path, --executor-memory,
      --executor-cores, --num-executors]
    choices:
      --output: [text, yaml, json]
      --backend: [local, operator, direct, simulated]
      --deploy-mode: [client, cluster]
    environment:
      --server: [BERTH_SERVER]
      --config: [BERTH_CONFIG]
      --database: [BERTH_DATABASE]
      --data-dir: [BERTH_DATA_DIR]
  berth snapshot:
    options: [--output, -o, --config, --backend, --database, --data-dir, --kubeconfig, --cluster]
    choices:
      --output: [text, yaml, json]
      --backend: [local, operator, direct, simulated]
    environment:
      --config: [BERTH_CONFIG]
      --database: [BERTH_DATABASE]
      --data-dir: [BERTH_DATA_DIR]
  berth simulate:
    positional: [WORKLOAD]
    required: [WORKLOAD]
    options: [--policy, --html, --output, -o, --config, --backend, --database, --data-dir, --kubeconfig,
      --cluster]
    choices:
      --policy: [gang, naive]
      --output: [text, yaml, json]
      --backend: [local, operator, direct, simulated]
    environment:
      --config: [BERTH_CONFIG]
      --database: [BERTH_DATABASE]
      --data-dir: [BERTH_DATA_DIR]
  berth serve:
    switches: [--isolate]
    options: [--host, --port, --tls-cert, --tls-key, --config, --backend, --database, --data-dir, --kubeconfig,
      --cluster, --job-seconds]
    choices:
      --backend: [local, operator, direct, simulated]
    environment:
      --config: [BERTH_CONFIG]
      --database: [BERTH_DATABASE]
      --data-dir: [BERTH_DATA_DIR]
  berth doctor:
    options: [--output, -o, --config, --backend, --database, --data-dir, --kubeconfig, --cluster]
    choices:
      --output: [text, yaml, json]
      --backend: [local, operator, direct, simulated]
    environment:
      --config: [BERTH_CONFIG]
      --database: [BERTH_DATABASE]
      --data-dir: [BERTH_DATA_DIR]
  berth token create:
    positional: [--user]
    required: [--user]
    options: [--user, --role, --queue, --queues, --namespace, --namespaces, --service-account, --service-accounts,
      --output, -o, --config, --backend, --database, --data-dir, --kubeconfig, --cluster]
    choices:
      --role: [viewer, submitter, admin]
      --output: [text, yaml, json]
      --backend: [local, operator, direct, simulated]
    environment:
      --config: [BERTH_CONFIG]
      --database: [BERTH_DATABASE]
      --data-dir: [BERTH_DATA_DIR]
  berth token list:
    options: [--output, -o, --config, --backend, --database, --data-dir, --kubeconfig, --cluster]
    choices:
      --output: [text, yaml, json]
      --backend: [local, operator, direct, simulated]
    environment:
      --config: [BERTH_CONFIG]
      --database: [BERTH_DATABASE]
      --data-dir: [BERTH_DATA_DIR]
  berth token revoke:
    positional: [NAME]
    required: [NAME]
    options: [--output, -o, --config, --backend, --database, --data-dir, --kubeconfig, --cluster]
    choices:
      --output: [text, yaml, json]
      --backend: [local, operator, direct, simulated]
    environment:
      --config: [BERTH_CONFIG]
      --database: [BERTH_DATABASE]
      --data-dir: [BERTH_DATA_DIR]
  berth schema:
    positional: [KIND]
    required: [KIND]
    choices:
      KIND: [job, config]
  berth completion:
    positional: [SHELL]
    required: [SHELL]
    choices:
      SHELL: [bash, zsh, fish]
stored fields:
  JobRecord: [id, number, name, user, queue, priority, state, reason, position, submittedAt, finishedAt,
    cancelRequested, warnings, executors, links, attempts, retries, retryDelay, failures, failuresInARow,
    reclaimed, onDemand, notBefore, isHidden]
  AttemptRecord: [number, name, namespace, state, reason, createdAt, startedAt, finishedAt, exitCode,
    onSpot, driverNode, executors, links, backend, planDigest, instances, preferredNode, timeout, cleanupAfter,
    launchedAt, starved, starvedSince, reclaimed, blame, removed]
  Token: [user, role, queues, namespaces, serviceAccounts, id, createdAt, revokedAt]
plan digests: {plain: 5b5ffbfdbd2e2638, 'on spot, in a queue': da983184642e2900, ships code: 0b09fe67241d6295,
  ships a jar: ab4eff0e20ad0c67, SparkApplication: c9af8ab89ce16f75}
routes:
  POST /v1/jobs:
    parameters: [Idempotency-Key in header, dryRun in query]
    accepts: [application/json, application/yaml]
    answers:
      '200':
        types: [application/json]
        headers: [Location]
        body:
          .:
            fields: [id, number, name, user, queue, priority, state, reason, position, submittedAt, finishedAt,
              cancelRequested, warnings, executors, links, attempts]
          .state:
            values: [queued, starting, running, succeeded, failed, cancelled]
          .reason:
            fields: [code, message, remedy]
          .executors:
            fields: [wanted, pending, running, nodes]
          .links:
            fields: [sparkUi, history]
          .attempts[]:
            fields: [number, name, namespace, state, reason, createdAt, startedAt, finishedAt, exitCode,
              onSpot, driverNode, executors, links]
          .attempts[].state:
            values: [queued, starting, running, succeeded, failed, cancelled]
          .attempts[].reason:
            fields: [code, message, remedy]
          .attempts[].executors:
            fields: [wanted, pending, running, nodes]
          .attempts[].links:
            fields: [sparkUi, history]
      '201':
        types: [application/json]
        headers: [Location]
        body:
          .:
            fields: [id, number, name, user, queue, priority, state, reason, position, submittedAt, finishedAt,
              cancelRequested, warnings, executors, links, attempts]
          .state:
            values: [queued, starting, running, succeeded, failed, cancelled]
          .reason:
            fields: [code, message, remedy]
          .executors:
            fields: [wanted, pending, running, nodes]
          .links:
            fields: [sparkUi, history]
          .attempts[]:
            fields: [number, name, namespace, state, reason, createdAt, startedAt, finishedAt, exitCode,
              onSpot, driverNode, executors, links]
          .attempts[].state:
            values: [queued, starting, running, succeeded, failed, cancelled]
          .attempts[].reason:
            fields: [code, message, remedy]
          .attempts[].executors:
            fields: [wanted, pending, running, nodes]
          .attempts[].links:
            fields: [sparkUi, history]
  GET /v1/jobs:
    parameters: [state in query, queue in query, limit in query, cursor in query]
    answers:
      '200':
        types: [application/json]
        headers: [Berth-Last-Event-ID]
        body:
          .:
            fields: [items, next]
          .items[]:
            fields: [id, number, name, user, queue, priority, state, reason, position, submittedAt, finishedAt,
              cancelRequested, warnings, executors, links, attempts]
          .items[].state:
            values: [queued, starting, running, succeeded, failed, cancelled]
          .items[].reason:
            fields: [code, message, remedy]
          .items[].executors:
            fields: [wanted, pending, running, nodes]
          .items[].links:
            fields: [sparkUi, history]
          .items[].attempts[]:
            fields: [number, name, namespace, state, reason, createdAt, startedAt, finishedAt, exitCode,
              onSpot, driverNode, executors, links]
          .items[].attempts[].state:
            values: [queued, starting, running, succeeded, failed, cancelled]
          .items[].attempts[].reason:
            fields: [code, message, remedy]
          .items[].attempts[].executors:
            fields: [wanted, pending, running, nodes]
          .items[].attempts[].links:
            fields: [sparkUi, history]
  GET /v1/jobs/{id}:
    parameters: [id in path]
    required: [id in path]
    answers:
      '200':
        types: [application/json]
        body:
          .:
            fields: [id, number, name, user, queue, priority, state, reason, position, submittedAt, finishedAt,
              cancelRequested, warnings, executors, links, attempts]
          .state:
            values: [queued, starting, running, succeeded, failed, cancelled]
          .reason:
            fields: [code, message, remedy]
          .executors:
            fields: [wanted, pending, running, nodes]
          .links:
            fields: [sparkUi, history]
          .attempts[]:
            fields: [number, name, namespace, state, reason, createdAt, startedAt, finishedAt, exitCode,
              onSpot, driverNode, executors, links]
          .attempts[].state:
            values: [queued, starting, running, succeeded, failed, cancelled]
          .attempts[].reason:
            fields: [code, message, remedy]
          .attempts[].executors:
            fields: [wanted, pending, running, nodes]
          .attempts[].links:
            fields: [sparkUi, history]
  POST /v1/jobs/{id}/cancel:
    parameters: [id in path]
    required: [id in path]
    answers:
      '200':
        types: [application/json]
        body:
          .:
            fields: [id, number, name, user, queue, priority, state, reason, position, submittedAt, finishedAt,
              cancelRequested, warnings, executors, links, attempts]
          .state:
            values: [queued, starting, running, succeeded, failed, cancelled]
          .reason:
            fields: [code, message, remedy]
          .executors:
            fields: [wanted, pending, running, nodes]
          .links:
            fields: [sparkUi, history]
          .attempts[]:
            fields: [number, name, namespace, state, reason, createdAt, startedAt, finishedAt, exitCode,
              onSpot, driverNode, executors, links]
          .attempts[].state:
            values: [queued, starting, running, succeeded, failed, cancelled]
          .attempts[].reason:
            fields: [code, message, remedy]
          .attempts[].executors:
            fields: [wanted, pending, running, nodes]
          .attempts[].links:
            fields: [sparkUi, history]
      '202':
        types: [application/json]
        body:
          .:
            fields: [id, number, name, user, queue, priority, state, reason, position, submittedAt, finishedAt,
              cancelRequested, warnings, executors, links, attempts]
          .state:
            values: [queued, starting, running, succeeded, failed, cancelled]
          .reason:
            fields: [code, message, remedy]
          .executors:
            fields: [wanted, pending, running, nodes]
          .links:
            fields: [sparkUi, history]
          .attempts[]:
            fields: [number, name, namespace, state, reason, createdAt, startedAt, finishedAt, exitCode,
              onSpot, driverNode, executors, links]
          .attempts[].state:
            values: [queued, starting, running, succeeded, failed, cancelled]
          .attempts[].reason:
            fields: [code, message, remedy]
          .attempts[].executors:
            fields: [wanted, pending, running, nodes]
          .attempts[].links:
            fields: [sparkUi, history]
  GET /v1/jobs/{id}/config:
    parameters: [id in path]
    required: [id in path]
    answers:
      '200':
        types: [application/json]
        body:
          .:
            fields: [name, values, podsDiffer]
          .values[]:
            fields: [path, value, source]
  GET /v1/jobs/{id}/events:
    parameters: [id in path, Last-Event-ID in header, after in query]
    required: [id in path]
    answers:
      '200':
        types: [text/event-stream]
  GET /v1/jobs/{id}/logs:
    parameters: [id in path, follow in query, offset in query, tail in query]
    required: [id in path]
    answers:
      '200':
        types: [text/plain]
        headers: [Berth-Log-Offset]
  GET /v1/events:
    parameters: [Last-Event-ID in header, after in query]
    answers:
      '200':
        types: [text/event-stream]
  POST /v1/check:
    accepts: [application/json, application/yaml]
    answers:
      '200':
        types: [application/json]
        body:
          .:
            fields: [name, verdict, driver, executors, reasons, unmodelled]
          .verdict:
            values: [fits, partial, scale-up, unknown, wait, never]
          .driver:
            fields: [node]
          .executors:
            fields: [wanted, placed, nodes]
          .reasons[]:
            fields: [code, message, remedy]
  GET /v1/nodes:
    answers:
      '200':
        types: [application/json]
        body:
          .:
            fields: [items, reason]
          .items[]:
            fields: [name, labels, taints, cordoned, allocatable, requested]
          .items[].taints[]:
            fields: [key, value, effect]
          .reason:
            fields: [code, message, remedy]
  PUT /v1/bundles/{sha256}:
    parameters: [sha256 in path]
    required: [sha256 in path]
    accepts: [application/octet-stream]
    answers:
      '200':
        types: [application/json]
        body:
          .:
            fields: [bundle]
      '201':
        types: [application/json]
        body:
          .:
            fields: [bundle]
  HEAD /v1/bundles/{sha256}:
    parameters: [sha256 in path]
    required: [sha256 in path]
  POST /batches:
    parameters: [Idempotency-Key in header, doAs in query]
    accepts: [application/json]
    body:
      .:
        fields: [file, className, args, jars, pyFiles, files, archives, driverMemory, driverCores, executorMemory,
          executorCores, numExecutors, queue, name, proxyUser, conf]
        required: [file]
    answers:
      '201':
        types: [application/json]
        headers: [Location]
        body:
          .:
            fields: [id, state, name, owner, proxyUser, appId, appInfo, log]
          .state:
            values: [starting, running, success, dead, killed]
          .appInfo:
            fields: [driverLogUrl, sparkUiUrl]
  GET /batches:
    parameters: [from in query, size in query]
    answers:
      '200':
        types: [application/json]
        body:
          .:
            fields: [from, total, sessions]
          .sessions[]:
            fields: [id, state, name, owner, proxyUser, appId, appInfo, log]
          .sessions[].state:
            values: [starting, running, success, dead, killed]
          .sessions[].appInfo:
            fields: [driverLogUrl, sparkUiUrl]
  GET /batches/{id}:
    parameters: [id in path]
    required: [id in path]
    answers:
      '200':
        types: [application/json]
        body:
          .:
            fields: [id, state, name, owner, proxyUser, appId, appInfo, log]
          .state:
            values: [starting, running, success, dead, killed]
          .appInfo:
            fields: [driverLogUrl, sparkUiUrl]
  DELETE /batches/{id}:
    parameters: [id in path]
    required: [id in path]
    answers:
      '200':
        types: [application/json]
        body:
          .:
            fields: [msg]
  GET /batches/{id}/state:
    parameters: [id in path]
    required: [id in path]
    answers:
      '200':
        types: [application/json]
        body:
          .:
            fields: [id, state]
          .state:
            values: [starting, running, success, dead, killed]
  GET /batches/{id}/log:
    parameters: [id in path, from in query, size in query]
    required: [id in path]
    answers:
      '200':
        types: [application/json]
        body:
          .:
            fields: [id, from, total, log]
  GET /healthz:
    answers:
      '200':
        types: [application/json]
        body:
          .:
            fields: [status]
  GET /readyz:
    answers:
      '200':
        types: [application/json]
        body:
          .:
            fields: [status]
  GET /metrics:
    answers:
      '200':
        types: [text/plain]
  GET /openapi.json:
    answers:
      '200':
        types: [application/json]
  GET /schemas/job.json:
    answers:
      '200':
        types: [application/json]
  GET /schemas/config.json:
    answers:
      '200':
        types: [application/json]
  GET /:
    answers:
      '200':
        types: [text/html]
  GET /assets/{file}:
    parameters: [file in path]
    required: [file in path]
    answers:
      '200':
        types: ['*/*']
errors and events:
  Problem:
    .:
      fields: [type, title, status, detail, code, message, remedy, errors, msg]
    .errors[]:
      fields: [field, path, message, remedy]
  Event:
    .:
      fields: [id, jobId, name, user, state, time, attempt, reason, executors]
    .state:
      values: [queued, starting, running, succeeded, failed, cancelled]
    .reason:
      fields: [code, message, remedy]
    .executors:
      fields: [wanted, pending, running, nodes]
files:
  job:
    .:
      fields: [imagePullPolicy, imagePullSecrets, sparkVersion, sparkConf, memoryOverheadFactor, pythonVersion,
        dynamicAllocation, proxyUser, image, serviceAccount, env, labels, podTemplate, namespace, queue,
        priority, retries, retryDelay, timeout, cleanupAfter, pythonPath, deps, driver, executor, operator,
        name, args, main, code, bundle, type, mainClass, interruptible, writtenAs]
      required: [main]
    .imagePullPolicy:
      values: [Always, IfNotPresent, Never]
    .imagePullSecrets[]:
      fields: [name]
      required: [name]
    .imagePullSecrets:
      fields: [name]
      required: [name]
    .pythonVersion:
      values: ['3', 3]
    .dynamicAllocation:
      fields: [enabled, initialExecutors, minExecutors, maxExecutors, shuffleTrackingEnabled, shuffleTrackingTimeout]
    .env.*:
      fields: [secret, key]
      required: [secret, key]
    .env[]:
      fields: [name, value]
    .env[].value:
      fields: [secret, key]
      required: [secret, key]
    .env[].*:
      fields: [secret, key]
      required: [secret, key]
    .retries:
      values: [unlimited]
    .deps:
      fields: [pyFiles, files, jars, archives, packages, excludePackages, repositories, pip]
    .driver:
      fields: [cores, coreRequest, coreLimit, memory, memoryOverhead, gpu, javaOptions, image, serviceAccount,
        env, labels, podTemplate]
    .driver.gpu:
      fields: [name, quantity]
      required: [quantity]
    .driver.env.*:
      fields: [secret, key]
      required: [secret, key]
    .driver.env[]:
      fields: [name, value]
    .driver.env[].value:
      fields: [secret, key]
      required: [secret, key]
    .driver.env[].*:
      fields: [secret, key]
      required: [secret, key]
    .executor:
      fields: [cores, coreRequest, coreLimit, memory, memoryOverhead, gpu, javaOptions, image, serviceAccount,
        env, labels, podTemplate, instances, minInstances]
    .executor.gpu:
      fields: [name, quantity]
      required: [quantity]
    .executor.env.*:
      fields: [secret, key]
      required: [secret, key]
    .executor.env[]:
      fields: [name, value]
    .executor.env[].value:
      fields: [secret, key]
      required: [secret, key]
    .executor.env[].*:
      fields: [secret, key]
      required: [secret, key]
    .operator:
      fields: [batchScheduler, batchSchedulerOptions, driverIngressOptions, monitoring, sparkUIOptions,
        suspend, labels, annotations, driverMemoryLimit, executorMemoryLimit]
    .operator.batchSchedulerOptions:
      fields: [priorityClassName, queue, resources]
    .operator.driverIngressOptions[]:
      fields: [ingressAnnotations, ingressTLS, serviceAnnotations, serviceLabels, servicePort, servicePortName,
        serviceType, ingressURLFormat]
      required: [servicePort, servicePortName]
    .operator.driverIngressOptions[].ingressTLS[]:
      fields: [hosts, secretName]
    .operator.monitoring:
      fields: [exposeDriverMetrics, exposeExecutorMetrics, metricsProperties, metricsPropertiesFile, prometheus]
      required: [exposeDriverMetrics, exposeExecutorMetrics]
    .operator.monitoring.prometheus:
      fields: [jmxExporterJar, configFile, configuration, port, portName]
      required: [jmxExporterJar]
    .operator.sparkUIOptions:
      fields: [ingressAnnotations, ingressTLS, serviceAnnotations, serviceLabels, servicePort, servicePortName,
        serviceType]
    .operator.sparkUIOptions.ingressTLS[]:
      fields: [hosts, secretName]
    .type:
      values: [Python, Java, Scala, R]
    .writtenAs:
      values: [Job, SparkApplication]
  SparkApplication:
    .:
      fields: [apiVersion, kind, metadata, spec, bundle, status]
      required: [apiVersion, kind, spec]
    .apiVersion:
      values: [sparkoperator.k8s.io/v1beta2]
    .metadata:
      fields: [annotations, creationTimestamp, deletionGracePeriodSeconds, deletionTimestamp, finalizers,
        generateName, generation, labels, name, namespace, ownerReferences, resourceVersion, selfLink,
        uid]
    .metadata.ownerReferences[]:
      fields: [apiVersion, blockOwnerDeletion, controller, kind, name, uid]
      required: [apiVersion, kind, name, uid]
    .spec:
      fields: [batchScheduler, batchSchedulerOptions, driverIngressOptions, monitoring, sparkUIOptions,
        suspend, imagePullPolicy, imagePullSecrets, sparkVersion, sparkConf, memoryOverheadFactor, pythonVersion,
        dynamicAllocation, proxyUser, mainApplicationFile, type, mode, mainClass, arguments, image, deps,
        hadoopConf, hadoopConfigMap, sparkConfigMap, nodeSelector, volumes, restartPolicy, failureRetries,
        retryInterval, timeToLiveSeconds, driver, executor]
    .spec.batchSchedulerOptions:
      fields: [priorityClassName, queue, resources]
    .spec.driverIngressOptions[]:
      fields: [ingressAnnotations, ingressTLS, serviceAnnotations, serviceLabels, servicePort, servicePortName,
        serviceType, ingressURLFormat]
      required: [servicePort, servicePortName]
    .spec.driverIngressOptions[].ingressTLS[]:
      fields: [hosts, secretName]
    .spec.monitoring:
      fields: [exposeDriverMetrics, exposeExecutorMetrics, metricsProperties, metricsPropertiesFile, prometheus]
      required: [exposeDriverMetrics, exposeExecutorMetrics]
    .spec.monitoring.prometheus:
      fields: [jmxExporterJar, configFile, configuration, port, portName]
      required: [jmxExporterJar]
    .spec.sparkUIOptions:
      fields: [ingressAnnotations, ingressTLS, serviceAnnotations, serviceLabels, servicePort, servicePortName,
        serviceType]
    .spec.sparkUIOptions.ingressTLS[]:
      fields: [hosts, secretName]
    .spec.imagePullPolicy:
      values: [Always, IfNotPresent, Never]
    .spec.imagePullSecrets[]:
      fields: [name]
      required: [name]
    .spec.imagePullSecrets:
      fields: [name]
      required: [name]
    .spec.pythonVersion:
      values: ['3', 3]
    .spec.dynamicAllocation:
      fields: [enabled, initialExecutors, minExecutors, maxExecutors, shuffleTrackingEnabled, shuffleTrackingTimeout]
    .spec.type:
      values: [Python, Java, Scala, R]
    .spec.mode:
      values: [cluster, client]
    .spec.deps:
      fields: [pyFiles, files, jars, archives, packages, excludePackages, repositories]
    .spec.restartPolicy:
      fields: [type, onFailureRetries, onFailureRetryInterval, onSubmissionFailureRetries, onSubmissionFailureRetryInterval]
    .spec.restartPolicy.type:
      values: [Never, OnFailure, Always]
    .spec.driver:
      fields: [cores, coreRequest, coreLimit, memory, memoryOverhead, gpu, javaOptions, image, serviceAccount,
        memoryLimit, template, labels, annotations, nodeSelector, envVars, envSecretKeyRefs, configMaps,
        secrets, hostNetwork, shareProcessNamespace, priorityClassName, schedulerName, terminationGracePeriodSeconds,
        tolerations, sidecars, initContainers, affinity, dnsConfig, env, envFrom, hostAliases, lifecycle,
        ports, securityContext, podSecurityContext, volumeMounts, kubernetesMaster, podName, serviceAnnotations,
        serviceLabels]
    .spec.driver.gpu:
      fields: [name, quantity]
      required: [quantity]
    .spec.driver.envSecretKeyRefs.*:
      fields: [name, key]
      required: [name, key]
    .spec.driver.configMaps[]:
      fields: [name, path]
      required: [name, path]
    .spec.driver.secrets[]:
      fields: [name, path, secretType]
      required: [name, path]
    .spec.executor:
      fields: [cores, coreRequest, coreLimit, memory, memoryOverhead, gpu, javaOptions, image, serviceAccount,
        memoryLimit, template, labels, annotations, nodeSelector, envVars, envSecretKeyRefs, configMaps,
        secrets, hostNetwork, shareProcessNamespace, priorityClassName, schedulerName, terminationGracePeriodSeconds,
        tolerations, sidecars, initContainers, affinity, dnsConfig, env, envFrom, hostAliases, lifecycle,
        ports, securityContext, podSecurityContext, volumeMounts, instances, deleteOnTermination]
    .spec.executor.gpu:
      fields: [name, quantity]
      required: [quantity]
    .spec.executor.envSecretKeyRefs.*:
      fields: [name, key]
      required: [name, key]
    .spec.executor.configMaps[]:
      fields: [name, path]
      required: [name, path]
    .spec.executor.secrets[]:
      fields: [name, path, secretType]
      required: [name, path]
  config:
    .:
      fields: [backend, database, namespace, placement, maxStarting, maxRunning, maxQueued, maxRequestsPerSecond,
        startTimeout, spotFallbackAfter, historyServerUrl, buckets, bundleStore, pipIndex, tls, allow,
        retention, defaults, queues, nodePools, plugins]
    .backend:
      values: [local, operator, direct, simulated]
    .placement:
      values: [enforce, warn, 'off', false, 'false']
    .buckets.*:
      fields: [endpoint, region, accessKeyId, secretAccessKey]
    .tls:
      fields: [cert, key]
      required: [cert, key]
    .allow[]:
      values: [hostPath, privileged, hostNamespaces, nodeName, submissionConf, local]
    .retention:
      fields: [jobs, logs, bundles]
    .defaults:
      fields: [imagePullPolicy, imagePullSecrets, sparkVersion, sparkConf, memoryOverheadFactor, pythonVersion,
        dynamicAllocation, proxyUser, image, serviceAccount, env, labels, podTemplate, namespace, queue,
        priority, retries, retryDelay, timeout, cleanupAfter, pythonPath, deps, driver, executor, operator,
        envFromEnv, interruptible, nonInterruptible, resourceTolerations]
    .defaults.imagePullPolicy:
      values: [Always, IfNotPresent, Never]
    .defaults.imagePullSecrets[]:
      fields: [name]
      required: [name]
    .defaults.imagePullSecrets:
      fields: [name]
      required: [name]
    .defaults.pythonVersion:
      values: ['3', 3]
    .defaults.dynamicAllocation:
      fields: [enabled, initialExecutors, minExecutors, maxExecutors, shuffleTrackingEnabled, shuffleTrackingTimeout]
    .defaults.env.*:
      fields: [secret, key]
      required: [secret, key]
    .defaults.env[]:
      fields: [name, value]
    .defaults.env[].value:
      fields: [secret, key]
      required: [secret, key]
    .defaults.env[].*:
      fields: [secret, key]
      required: [secret, key]
    .defaults.retries:
      values: [unlimited]
    .defaults.deps:
      fields: [pyFiles, files, jars, archives, packages, excludePackages, repositories, pip]
    .defaults.driver:
      fields: [cores, coreRequest, coreLimit, memory, memoryOverhead, gpu, javaOptions, image, serviceAccount,
        env, labels, podTemplate]
    .defaults.driver.gpu:
      fields: [name, quantity]
      required: [quantity]
    .defaults.driver.env.*:
      fields: [secret, key]
      required: [secret, key]
    .defaults.driver.env[]:
      fields: [name, value]
    .defaults.driver.env[].value:
      fields: [secret, key]
      required: [secret, key]
    .defaults.driver.env[].*:
      fields: [secret, key]
      required: [secret, key]
    .defaults.executor:
      fields: [cores, coreRequest, coreLimit, memory, memoryOverhead, gpu, javaOptions, image, serviceAccount,
        env, labels, podTemplate, instances, minInstances]
    .defaults.executor.gpu:
      fields: [name, quantity]
      required: [quantity]
    .defaults.executor.env.*:
      fields: [secret, key]
      required: [secret, key]
    .defaults.executor.env[]:
      fields: [name, value]
    .defaults.executor.env[].value:
      fields: [secret, key]
      required: [secret, key]
    .defaults.executor.env[].*:
      fields: [secret, key]
      required: [secret, key]
    .defaults.operator:
      fields: [batchScheduler, batchSchedulerOptions, driverIngressOptions, monitoring, sparkUIOptions,
        suspend, labels, annotations, driverMemoryLimit, executorMemoryLimit]
    .defaults.operator.batchSchedulerOptions:
      fields: [priorityClassName, queue, resources]
    .defaults.operator.driverIngressOptions[]:
      fields: [ingressAnnotations, ingressTLS, serviceAnnotations, serviceLabels, servicePort, servicePortName,
        serviceType, ingressURLFormat]
      required: [servicePort, servicePortName]
    .defaults.operator.driverIngressOptions[].ingressTLS[]:
      fields: [hosts, secretName]
    .defaults.operator.monitoring:
      fields: [exposeDriverMetrics, exposeExecutorMetrics, metricsProperties, metricsPropertiesFile, prometheus]
      required: [exposeDriverMetrics, exposeExecutorMetrics]
    .defaults.operator.monitoring.prometheus:
      fields: [jmxExporterJar, configFile, configuration, port, portName]
      required: [jmxExporterJar]
    .defaults.operator.sparkUIOptions:
      fields: [ingressAnnotations, ingressTLS, serviceAnnotations, serviceLabels, servicePort, servicePortName,
        serviceType]
    .defaults.operator.sparkUIOptions.ingressTLS[]:
      fields: [hosts, secretName]
    .defaults.interruptible:
      fields: [tolerations, nodeSelector, requirement]
    .defaults.nonInterruptible:
      fields: [tolerations, nodeSelector, requirement]
    .queues.*:
      fields: [weight, limits, defaults]
    .queues.*.defaults:
      fields: [imagePullPolicy, imagePullSecrets, sparkVersion, sparkConf, memoryOverheadFactor, pythonVersion,
        dynamicAllocation, proxyUser, image, serviceAccount, env, labels, podTemplate, namespace, queue,
        priority, retries, retryDelay, timeout, cleanupAfter, pythonPath, deps, driver, executor, operator,
        envFromEnv, interruptible, nonInterruptible, resourceTolerations]
    .queues.*.defaults.imagePullPolicy:
      values: [Always, IfNotPresent, Never]
    .queues.*.defaults.imagePullSecrets[]:
      fields: [name]
      required: [name]
    .queues.*.defaults.imagePullSecrets:
      fields: [name]
      required: [name]
    .queues.*.defaults.pythonVersion:
      values: ['3', 3]
    .queues.*.defaults.dynamicAllocation:
      fields: [enabled, initialExecutors, minExecutors, maxExecutors, shuffleTrackingEnabled, shuffleTrackingTimeout]
    .queues.*.defaults.env.*:
      fields: [secret, key]
      required: [secret, key]
    .queues.*.defaults.env[]:
      fields: [name, value]
    .queues.*.defaults.env[].value:
      fields: [secret, key]
      required: [secret, key]
    .queues.*.defaults.env[].*:
      fields: [secret, key]
      required: [secret, key]
    .queues.*.defaults.retries:
      values: [unlimited]
    .queues.*.defaults.deps:
      fields: [pyFiles, files, jars, archives, packages, excludePackages, repositories, pip]
    .queues.*.defaults.driver:
      fields: [cores, coreRequest, coreLimit, memory, memoryOverhead, gpu, javaOptions, image, serviceAccount,
        env, labels, podTemplate]
    .queues.*.defaults.driver.gpu:
      fields: [name, quantity]
      required: [quantity]
    .queues.*.defaults.driver.env.*:
      fields: [secret, key]
      required: [secret, key]
    .queues.*.defaults.driver.env[]:
      fields: [name, value]
    .queues.*.defaults.driver.env[].value:
      fields: [secret, key]
      required: [secret, key]
    .queues.*.defaults.driver.env[].*:
      fields: [secret, key]
      required: [secret, key]
    .queues.*.defaults.executor:
      fields: [cores, coreRequest, coreLimit, memory, memoryOverhead, gpu, javaOptions, image, serviceAccount,
        env, labels, podTemplate, instances, minInstances]
    .queues.*.defaults.executor.gpu:
      fields: [name, quantity]
      required: [quantity]
    .queues.*.defaults.executor.env.*:
      fields: [secret, key]
      required: [secret, key]
    .queues.*.defaults.executor.env[]:
      fields: [name, value]
    .queues.*.defaults.executor.env[].value:
      fields: [secret, key]
      required: [secret, key]
    .queues.*.defaults.executor.env[].*:
      fields: [secret, key]
      required: [secret, key]
    .queues.*.defaults.operator:
      fields: [batchScheduler, batchSchedulerOptions, driverIngressOptions, monitoring, sparkUIOptions,
        suspend, labels, annotations, driverMemoryLimit, executorMemoryLimit]
    .queues.*.defaults.operator.batchSchedulerOptions:
      fields: [priorityClassName, queue, resources]
    .queues.*.defaults.operator.driverIngressOptions[]:
      fields: [ingressAnnotations, ingressTLS, serviceAnnotations, serviceLabels, servicePort, servicePortName,
        serviceType, ingressURLFormat]
      required: [servicePort, servicePortName]
    .queues.*.defaults.operator.driverIngressOptions[].ingressTLS[]:
      fields: [hosts, secretName]
    .queues.*.defaults.operator.monitoring:
      fields: [exposeDriverMetrics, exposeExecutorMetrics, metricsProperties, metricsPropertiesFile, prometheus]
      required: [exposeDriverMetrics, exposeExecutorMetrics]
    .queues.*.defaults.operator.monitoring.prometheus:
      fields: [jmxExporterJar, configFile, configuration, port, portName]
      required: [jmxExporterJar]
    .queues.*.defaults.operator.sparkUIOptions:
      fields: [ingressAnnotations, ingressTLS, serviceAnnotations, serviceLabels, servicePort, servicePortName,
        serviceType]
    .queues.*.defaults.operator.sparkUIOptions.ingressTLS[]:
      fields: [hosts, secretName]
    .queues.*.defaults.interruptible:
      fields: [tolerations, nodeSelector, requirement]
    .queues.*.defaults.nonInterruptible:
      fields: [tolerations, nodeSelector, requirement]
    .nodePools[]:
      fields: [name, maxNodes, labels, taints, allocatable]
      required: [name, maxNodes, allocatable]
    .plugins:
      fields: [k8s, spark]
      values:
      - ''
      - []
      - {}
    .plugins.k8s:
      fields: [default-affinity, default-annotations, default-env-vars, default-env-vars-from-env, default-labels,
        default-node-selector, default-pod-dns-config, default-pod-security-context, default-security-context,
        default-tolerations, enable-host-networking-pod, interruptible-node-selector, interruptible-node-selector-requirement,
        interruptible-tolerations, non-interruptible-node-selector-requirement, resource-tolerations,
        scheduler-name]
      values:
      - ''
      - []
      - {}
    .plugins.k8s.default-affinity:
      values:
      - ''
      - []
      - {}
    .plugins.k8s.default-annotations:
      values:
      - ''
      - []
      - {}
    .plugins.k8s.default-env-vars:
      values:
      - ''
      - []
      - {}
    .plugins.k8s.default-env-vars-from-env:
      values:
      - ''
      - []
      - {}
    .plugins.k8s.default-labels:
      values:
      - ''
      - []
      - {}
    .plugins.k8s.default-node-selector:
      values:
      - ''
      - []
      - {}
    .plugins.k8s.default-pod-dns-config:
      values:
      - ''
      - []
      - {}
    .plugins.k8s.default-pod-security-context:
      values:
      - ''
      - []
      - {}
    .plugins.k8s.default-security-context:
      values:
      - ''
      - []
      - {}
    .plugins.k8s.default-tolerations:
      values:
      - ''
      - []
      - {}
    .plugins.k8s.enable-host-networking-pod:
      values:
      - ''
      - []
      - {}
    .plugins.k8s.interruptible-node-selector:
      values:
      - ''
      - []
      - {}
    .plugins.k8s.interruptible-node-selector-requirement:
      values:
      - ''
      - []
      - {}
    .plugins.k8s.interruptible-tolerations:
      values:
      - ''
      - []
      - {}
    .plugins.k8s.non-interruptible-node-selector-requirement:
      values:
      - ''
      - []
      - {}
    .plugins.k8s.resource-tolerations:
      values:
      - ''
      - []
      - {}
    .plugins.k8s.scheduler-name:
      values:
      - ''
      - []
      - {}
    .plugins.k8s[]:
      fields: [default-affinity, default-annotations, default-env-vars, default-env-vars-from-env, default-labels,
        default-node-selector, default-pod-dns-config, default-pod-security-context, default-security-context,
        default-tolerations, enable-host-networking-pod, interruptible-node-selector, interruptible-node-selector-requirement,
        interruptible-tolerations, non-interruptible-node-selector-requirement, resource-tolerations,
        scheduler-name]
    .plugins.k8s[].default-affinity:
      values:
      - ''
      - []
      - {}
    .plugins.k8s[].default-annotations:
      values:
      - ''
      - []
      - {}
    .plugins.k8s[].default-env-vars:
      values:
      - ''
      - []
      - {}
    .plugins.k8s[].default-env-vars-from-env:
      values:
      - ''
      - []
      - {}
    .plugins.k8s[].default-labels:
      values:
      - ''
      - []
      - {}
    .plugins.k8s[].default-node-selector:
      values:
      - ''
      - []
      - {}
    .plugins.k8s[].default-pod-dns-config:
      values:
      - ''
      - []
      - {}
    .plugins.k8s[].default-pod-security-context:
      values:
      - ''
      - []
      - {}
    .plugins.k8s[].default-security-context:
      values:
      - ''
      - []
      - {}
    .plugins.k8s[].default-tolerations:
      values:
      - ''
      - []
      - {}
    .plugins.k8s[].enable-host-networking-pod:
      values:
      - ''
      - []
      - {}
    .plugins.k8s[].interruptible-node-selector:
      values:
      - ''
      - []
      - {}
    .plugins.k8s[].interruptible-node-selector-requirement:
      values:
      - ''
      - []
      - {}
    .plugins.k8s[].interruptible-tolerations:
      values:
      - ''
      - []
      - {}
    .plugins.k8s[].non-interruptible-node-selector-requirement:
      values:
      - ''
      - []
      - {}
    .plugins.k8s[].resource-tolerations:
      values:
      - ''
      - []
      - {}
    .plugins.k8s[].scheduler-name:
      values:
      - ''
      - []
      - {}
    .plugins.spark:
      fields: [spark-config-default, spark-history-server-url]
      values:
      - ''
      - []
      - {}
    .plugins.spark.spark-config-default:
      values:
      - ''
      - []
      - {}
    .plugins.spark.spark-history-server-url:
      values:
      - ''
      - []
      - {}
    .plugins.spark[]:
      fields: [spark-config-default, spark-history-server-url]
    .plugins.spark[].spark-config-default:
      values:
      - ''
      - []
      - {}
    .plugins.spark[].spark-history-server-url:
      values:
      - ''
      - []
      - {}
    .plugins[]:
      fields: [k8s, spark]
    .plugins[].k8s:
      fields: [default-affinity, default-annotations, default-env-vars, default-env-vars-from-env, default-labels,
        default-node-selector, default-pod-dns-config, default-pod-security-context, default-security-context,
        default-tolerations, enable-host-networking-pod, interruptible-node-selector, interruptible-node-selector-requirement,
        interruptible-tolerations, non-interruptible-node-selector-requirement, resource-tolerations,
        scheduler-name]
      values:
      - ''
      - []
      - {}
    .plugins[].k8s.default-affinity:
      values:
      - ''
      - []
      - {}
    .plugins[].k8s.default-annotations:
      values:
      - ''
      - []
      - {}
    .plugins[].k8s.default-env-vars:
      values:
      - ''
      - []
      - {}
    .plugins[].k8s.default-env-vars-from-env:
      values:
      - ''
      - []
      - {}
    .plugins[].k8s.default-labels:
      values:
      - ''
      - []
      - {}
    .plugins[].k8s.default-node-selector:
      values:
      - ''
      - []
      - {}
    .plugins[].k8s.default-pod-dns-config:
      values:
      - ''
      - []
      - {}
    .plugins[].k8s.default-pod-security-context:
      values:
      - ''
      - []
      - {}
    .plugins[].k8s.default-security-context:
      values:
      - ''
      - []
      - {}
    .plugins[].k8s.default-tolerations:
      values:
      - ''
      - []
      - {}
    .plugins[].k8s.enable-host-networking-pod:
      values:
      - ''
      - []
      - {}
    .plugins[].k8s.interruptible-node-selector:
      values:
      - ''
      - []
      - {}
    .plugins[].k8s.interruptible-node-selector-requirement:
      values:
      - ''
      - []
      - {}
    .plugins[].k8s.interruptible-tolerations:
      values:
      - ''
      - []
      - {}
    .plugins[].k8s.non-interruptible-node-selector-requirement:
      values:
      - ''
      - []
      - {}
    .plugins[].k8s.resource-tolerations:
      values:
      - ''
      - []
      - {}
    .plugins[].k8s.scheduler-name:
      values:
      - ''
      - []
      - {}
    .plugins[].k8s[]:
      fields: [default-affinity, default-annotations, default-env-vars, default-env-vars-from-env, default-labels,
        default-node-selector, default-pod-dns-config, default-pod-security-context, default-security-context,
        default-tolerations, enable-host-networking-pod, interruptible-node-selector, interruptible-node-selector-requirement,
        interruptible-tolerations, non-interruptible-node-selector-requirement, resource-tolerations,
        scheduler-name]
    .plugins[].k8s[].default-affinity:
      values:
      - ''
      - []
      - {}
    .plugins[].k8s[].default-annotations:
      values:
      - ''
      - []
      - {}
    .plugins[].k8s[].default-env-vars:
      values:
      - ''
      - []
      - {}
    .plugins[].k8s[].default-env-vars-from-env:
      values:
      - ''
      - []
      - {}
    .plugins[].k8s[].default-labels:
      values:
      - ''
      - []
      - {}
    .plugins[].k8s[].default-node-selector:
      values:
      - ''
      - []
      - {}
    .plugins[].k8s[].default-pod-dns-config:
      values:
      - ''
      - []
      - {}
    .plugins[].k8s[].default-pod-security-context:
      values:
      - ''
      - []
      - {}
    .plugins[].k8s[].default-security-context:
      values:
      - ''
      - []
      - {}
    .plugins[].k8s[].default-tolerations:
      values:
      - ''
      - []
      - {}
    .plugins[].k8s[].enable-host-networking-pod:
      values:
      - ''
      - []
      - {}
    .plugins[].k8s[].interruptible-node-selector:
      values:
      - ''
      - []
      - {}
    .plugins[].k8s[].interruptible-node-selector-requirement:
      values:
      - ''
      - []
      - {}
    .plugins[].k8s[].interruptible-tolerations:
      values:
      - ''
      - []
      - {}
    .plugins[].k8s[].non-interruptible-node-selector-requirement:
      values:
      - ''
      - []
      - {}
    .plugins[].k8s[].resource-tolerations:
      values:
      - ''
      - []
      - {}
    .plugins[].k8s[].scheduler-name:
      values:
      - ''
      - []
      - {}
    .plugins[].spark:
      fields: [spark-config-default, spark-history-server-url]
      values:
      - ''
      - []
      - {}
    .plugins[].spark.spark-config-default:
      values:
      - ''
      - []
      - {}
    .plugins[].spark.spark-history-server-url:
      values:
      - ''
      - []
      - {}
    .plugins[].spark[]:
      fields: [spark-config-default, spark-history-server-url]
    .plugins[].spark[].spark-config-default:
      values:
      - ''
      - []
      - {}
    .plugins[].spark[].spark-history-server-url:
      values:
      - ''
      - []
      - {}
metrics:
  berth_jobs:
    type: gauge
    labels: [queue, state]
  berth_jobs_submitted:
    type: counter
    labels: [queue]
  berth_jobs_ended:
    type: counter
    labels: [cause, queue, state]
  berth_attempts_ended:
    type: counter
    labels: [cause, queue, state]
  berth_queue_wait_seconds:
    type: histogram
    labels: [le, queue]
  berth_launch_seconds:
    type: histogram
    labels: [le]
  berth_start_seconds:
    type: histogram
    labels: [le, queue]
  berth_watch_lag_seconds:
    type: histogram
    labels: [le]
  berth_watches_down: {type: gauge}
  berth_leader: {type: gauge}
codes: [application_deleted, bad_request, behind, cancelled, config_changed, conflict, crd_too_old, database_in_use,
  driver_failed, driver_lost, driver_may_displace_executors, driver_pending, error, evicted, executors_lost,
  executors_pending, executors_refused, fetch_failed, forbidden, host_port_taken, idempotency_key_reused,
  image_pull, in_line, init_container_failed, insufficient_resources, internal_error, invalid_input, invalid_snapshot,
  kubernetes_refused, kubernetes_unavailable, launch_failed, limit_range, malformed, missing_config_map,
  missing_module, missing_namespace, missing_secret, missing_service_account, missing_variable, name_taken,
  never, no_cluster, no_file, no_java, no_nodes, no_operator, no_place, no_r, no_room, no_spark, no_spot,
  no_such_bundle, node_cordoned, node_label_mismatch, node_lost, node_name_mismatch, not_found, not_the_leader,
  out_of_memory, pod_affinity, pod_anti_affinity, pod_cannot_start, pod_deleted, pod_refused, pod_security,
  pool_at_maximum, python_worker_crashed, queue_full, queue_limit, quota_exceeded, quota_needs_resource,
  rbac_denied, reserved, settings_lost, spot_fallback, start_timeout, submission_failed, suspended, timeout,
  toleration_expires, too_large, too_many, topology_spread, unauthenticated, unavailable, unknown_queue,
  unschedulable, unsupported_media_type, untolerated_taint, untrusted_server, wait, webhook_denied]
environment variables: [BERTH_ADMIN_TOKEN_FILE, BERTH_ATTEMPT, BERTH_CONFIG, BERTH_DATABASE, BERTH_DATA_DIR,
  BERTH_LOG_FORMAT, BERTH_LOG_LEVEL, BERTH_SERVER, BERTH_TOKEN, BERTH_VIEWER_TOKEN_FILE]
