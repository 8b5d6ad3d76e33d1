-- Runs a batch of one lease's steps, in order. Each is safe to run twice.
--
-- ARGV   time, holder, its secret, then five for each step: its name and four arguments
-- reply  {time, then two for each step: the cause that stopped it or '', and when to come back}
local running, leased = 'heed:running:' .. ARGV[2], has_lease(ARGV[2], ARGV[3])
local steps = {ticket = acquire_ticket, visit = acquire_visit, release = release, report = report}

even_if_full()
local reply = {micros}
for i = 4, #ARGV, 5 do
  local name, cause, due = ARGV[i], nil, nil
  if name == 'pause' then -- a server's wait counts even from a caller that has lost its lease
    pause(ARGV[i + 1], ARGV[i + 2])
  elseif leased then
    cause, due = steps[name](running, ARGV[i + 1], ARGV[i + 2], ARGV[i + 3], ARGV[i + 4])
  else
    cause = 'unleased'
  end
  reply[#reply + 1] = cause or ''
  reply[#reply + 1] = math.ceil(due or 0)
end
return reply
