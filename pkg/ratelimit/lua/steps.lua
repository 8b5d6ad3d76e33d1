-- Runs a batch of one lease's steps, in order. Each is safe to run twice.
--
-- ARGV   time, holder, its secret, then five for each step: its name and four arguments
-- reply  {time, then three for each step that was stopped: its place from 0, the cause, and when to come back}
local argv, leased = ARGV, has_lease(ARGV[2], ARGV[3])
local steps = {ticket = acquire_ticket, visit = acquire_visit, release = release, report = report}

local names, tokens = {}, {}
for i = 4, #argv, 5 do
  local step, name = argv[i], argv[i + 1]
  if step ~= 'pause' then names[#names + 1] = name end
  if step == 'ticket' or step == 'report' and argv[i + 3] ~= '' then tokens[#tokens + 1] = name end
end
read_requests(names, tokens)

even_if_full()
local reply = {micros}
for i = 4, #argv, 5 do
  local step, cause, due = argv[i], nil, nil
  if step == 'pause' then -- a server's wait counts even from a caller that has lost its lease
    pause(argv[i + 1], argv[i + 2])
  elseif leased then
    cause, due = steps[step](argv[i + 1], argv[i + 2], argv[i + 3], argv[i + 4])
  else
    cause = 'unleased'
  end
  if cause then
    local n = #reply
    reply[n + 1], reply[n + 2], reply[n + 3] = (i - 4) / 5, cause, math.ceil(due or 0)
  end
end
write_gates()
write_requests()
return reply
