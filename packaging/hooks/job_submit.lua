-- Lets fleetpulse choose among the GPU types that a job lists, as in --constraint="a100|h100".
-- Copy this file beside slurm.conf, and set JobSubmitPlugins=lua. A site that has a job_submit.lua
-- adds the settings and the call to its own. docs/routing.md explains the rest.

local settings = {
  url = "http://127.0.0.1:9840",
  -- "record" only says what it would choose. "apply" also sets the job's --prefer, if slurm.conf
  -- has ignore_prefer_validation among its SchedulerParameters.
  mode = "record",
  -- The features that name GPU types in each partition. Jobs in other partitions are left alone.
  partitions = {
    -- batch = { "a100", "h100" },
  },
  -- fleetpulse's name for the hardware behind a feature, where the two differ.
  hardware = {
    -- hopper = "h100",
  },
  -- objective = "cost",
  -- For a token or a private authority: a file of curl options that only SlurmUser can read.
  -- curl_config = "/etc/slurm/fleetpulse.curlrc",
}

local is_loaded, route = pcall(dofile, "/usr/share/fleetpulse/hooks/slurm_route.lua")
if not is_loaded then
  slurm.log_error("fleetpulse: %s", route)
end

function slurm_job_submit(job_desc, part_list, submit_uid)
  if is_loaded then
    route(job_desc, part_list, settings)
  end
  return slurm.SUCCESS
end

function slurm_job_modify(job_desc, job_rec, part_list, modify_uid)
  return slurm.SUCCESS
end
