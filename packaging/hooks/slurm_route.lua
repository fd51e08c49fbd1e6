-- Returns route(job_desc, part_list, settings), for job_submit.lua. That never fails or refuses a
-- job: after any trouble the job is as it was. Needs Slurm 22.05, curl and timeout.

local TIMEOUT_S = 0.15
-- slurmctld holds its locks during a hook, so a daemon that fails is not asked again at once.
local REST_S = 10
-- More than fleetpulse accepts, and far less than would make the command too long to run.
local MAX_TEXT_BYTES = 2048

-- The words of a job's --comment that describe it to the predictor, as in "model=llama params=7e9".
local COMMENT_FIELDS = {
  workload = tostring, model = tostring, precision = tostring, unit = tostring,
  objective = tostring, params = tonumber, batch_size = tonumber, seq_len = tonumber,
  total_steps = tonumber, tp = tonumber, pp = tonumber,
}

local resting_until = 0

-- The last SchedulerParameters of a slurm.conf and the files that it includes, in lower case.
local function scheduler_parameters(path, folder)
  local file = assert(io.open(path))
  local text = file:read("*a"):gsub("#[^\n]*", ""):gsub("\\%s*\n", "")
  file:close()
  local found
  for line in text:gmatch("[^\n]+") do
    local key, value = line:match("^%s*(%a+)[%s=]+(%S+)")
    if key and key:lower() == "schedulerparameters" then
      found = value:lower()
    elseif key and key:lower() == "include" then
      local name = value:gsub("%%c", slurm.CLUSTER_NAME)
      found = scheduler_parameters(name:match("^/") and name or folder .. name, folder) or found
    end
  end
  return found
end

-- Without this parameter Slurm checks a new job against its preferred nodes alone, and refuses it if
-- they lack the CPUs, memory or anything else that it asks for. A hook cannot tell whether they do.
local function are_preferences_soft()
  local path = os.getenv("SLURM_CONF") or "/etc/slurm/slurm.conf"
  local is_read, parameters = pcall(scheduler_parameters, path, path:match("^.*/") or "")
  return is_read and (parameters or ""):find("ignore_prefer_validation", 1, true) ~= nil
end

-- A parameter that was added to the file later may not be in force yet.
local were_preferences_soft = are_preferences_soft()

local function mode_in_force(settings)
  if settings.mode == "apply" and not (were_preferences_soft and are_preferences_soft()) then
    slurm.log_error("fleetpulse: %s", "advice is only recorded until slurmctld is restarted with "
      .. "ignore_prefer_validation among its SchedulerParameters")
    return "record"
  end
  return settings.mode or "record"
end

local function json(value)
  if type(value) == "string" then
    return '"' .. value:sub(1, MAX_TEXT_BYTES):gsub('[%c"\\]', function(byte)
      return string.format("\\u%04x", byte:byte())
    end) .. '"'
  elseif type(value) ~= "table" then
    return tostring(value)
  end
  local parts = {}
  for key, item in pairs(value) do
    parts[#parts + 1] = (value[1] and "" or json(key) .. ":") .. json(item)
  end
  return string.format(value[1] and "[%s]" or "{%s}", table.concat(parts, ","))
end

local function shell_word(text)
  return "'" .. text:gsub("'", "'\\''") .. "'"
end

local function is_given(text)
  return text ~= nil and text ~= ""
end

-- Slurm marks a number that was not given with one of the two largest values.
local function given_number(number)
  return number and number > 0 and number < slurm.NO_VAL and number or nil
end

local function contains(list, wanted)
  for _, item in ipairs(list or {}) do
    if item == wanted then return true end
  end
  return false
end

-- The count in "gres:gpu:4" or "gres/gpu=4". Also whether a type is named, as in "gres:gpu:h100:4".
local function gpus_in(tres)
  for item in (tres or ""):gmatch("[^,]+") do
    local rest = item:gsub("^gres[:/]", ""):match("^gpu(.*)")
    if rest == "" then
      return 1, false
    elseif rest and rest:match("^[:=]") then
      local count = tonumber(rest:match("^.(%d+)$") or "")
      return count, count == nil
    end
  end
  return nil, false
end

-- The job's GPUs, and the least that a node must have. Nothing if it names their type.
local function gpus_of(job)
  local per_job, typed_job = gpus_in(job.tres_per_job)
  local per_node, typed_node = gpus_in(job.tres_per_node)
  local per_task, typed_task = gpus_in(job.tres_per_task)
  local nodes = given_number(job.min_nodes)
  local tasks = given_number(job.num_tasks)
  local gpus = per_job or per_node and per_node * (nodes or 1)
    or per_task and per_task * (tasks or nodes or 1)
  if typed_job or typed_node or typed_task or not gpus then return nil end
  local most_nodes = given_number(job.max_nodes)
  return gpus, per_node or most_nodes and math.ceil(gpus / most_nodes) or per_task
end

local function partitions_of(job, part_list)
  local names = {}
  for name in (job.partition or ""):gmatch("[^,]+") do
    names[#names + 1] = name
  end
  for name, partition in pairs(#names == 0 and part_list or {}) do
    if partition.flag_default == 1 then names[1] = name end
  end
  return names
end

-- The alternatives of a constraint like "a|b" or "[a|b]" that all the job's partitions have.
local function features_of(job, part_list, settings)
  local alternatives = (job.features or ""):gsub("^%[(.*)%]$", "%1")
  local partitions = partitions_of(job, part_list)
  local features = {}
  if #partitions == 0 or not alternatives:match("^[%w_.|-]+$") then return features end
  for feature in alternatives:gmatch("[^|]+") do
    local is_usable = not contains(features, feature)
    for _, name in ipairs(partitions) do
      is_usable = is_usable and contains(settings.partitions[name], feature)
    end
    if is_usable then features[#features + 1] = feature end
  end
  return features
end

local function has_chosen(job)
  return is_given(job.prefer) or is_given(job.req_nodes) or is_given(job.exc_nodes)
    or is_given(job.reservation) or is_given(job.batch_features)
end

local function request_for(job, settings)
  local account = job.account or job.default_account
  local minutes = given_number(job.time_limit)
  local request = {
    cluster = settings.cluster or slurm.CLUSTER_NAME,
    mode = mode_in_force(settings),
    objective = settings.objective,
    max_extra_wait_s = settings.max_extra_wait_s,
    user = job.user_name,
    team = account,
    -- As fleetpulse names the workloads that it reads from Slurm.
    workload = (account and account .. "/" or "") .. (job.user_name or "") .. "/" .. (job.name or ""),
    time_limit_s = minutes and minutes * 60,
  }
  for key, text in (job.comment or ""):gmatch("([%w_]+)=([^%s,]+)") do
    request[key] = COMMENT_FIELDS[key] and COMMENT_FIELDS[key](text) or request[key]
  end
  return request
end

-- The response's status and body, or nothing if there was none in time.
local function post(request, settings)
  local command = string.format(
    "exec timeout --signal=KILL %s curl --disable --silent --noproxy '*' %s --write-out '%%{http_code}'"
      .. " --header 'Content-Type: application/json' --data-raw %s --url %s",
    tonumber(settings.timeout_s) or TIMEOUT_S,
    settings.curl_config and "--config " .. shell_word(settings.curl_config) or "",
    shell_word(json(request)), shell_word(settings.url .. "/v1/route"))
  local pipe = assert(io.popen(command))
  local output = pipe:read("*a") or ""
  pipe:close()
  local body, status = output:match("^(.*)([1-5]%d%d)$")
  return tonumber(status or ""), body
end

local function text_field(body, key)
  local text = body:gsub("\\\\", "/"):gsub('\\"', "'"):match('"' .. key .. '":"([^"]*)"')
  return text or "no reason was given"
end

local function say(job, advice)
  slurm.log_user("fleetpulse: %s", advice)
  local earlier = is_given(job.admin_comment) and job.admin_comment .. "; " or ""
  job.admin_comment = earlier .. "fleetpulse: " .. advice
end

local function route(job, part_list, settings)
  local features = features_of(job, part_list, settings)
  local gpus, gpus_per_node = gpus_of(job)
  if #features < 2 or not gpus or has_chosen(job) or os.time() < resting_until then return end

  local request = request_for(job, settings)
  request.gpus, request.gpus_per_node, request.candidates = gpus, gpus_per_node, {}
  for index, feature in ipairs(features) do
    request.candidates[index] = (settings.hardware or {})[feature] or feature
  end
  local status, body = post(request, settings)
  if status == 400 then
    return say(job, "no choice: " .. text_field(body, "detail"))
  elseif status ~= 200 then
    resting_until = os.time() + REST_S
    error(string.format("%s gave %s, so jobs go unchanged for %d s", settings.url,
      status and "status " .. status or "no answer in time", REST_S), 0)
  end

  local named = assert(body:match('"hardware":(%b[])'), "the answer names no hardware")
  local chosen = {}
  for index, feature in ipairs(features) do
    if named:find(json(request.candidates[index]), 1, true) then chosen[#chosen + 1] = feature end
  end
  local reason = text_field(body, "reason")
  if #chosen == 0 then
    say(job, "no choice: " .. reason)
  elseif request.mode == "apply" then
    job.prefer = table.concat(chosen, "|")
    say(job, "chose " .. table.concat(chosen, " or ") .. ": " .. reason)
  else
    say(job, "would choose " .. table.concat(chosen, " or ") .. ": " .. reason)
  end
end

return function(job_desc, part_list, settings)
  local is_done, problem = pcall(route, job_desc, part_list, settings)
  if not is_done then slurm.log_error("fleetpulse: %s", tostring(problem)) end
end
