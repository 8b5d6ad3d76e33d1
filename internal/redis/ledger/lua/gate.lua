-- Runs a batch of one worker's steps, in order. Each is safe to run twice.
--
-- ARGV   time, holder, then five for each step: its name and four arguments
-- reply  {time, then two for each step: the cause that stopped it or '', and when to come back}
local holder = ARGV[2]
local running, leased = 'heed:running:' .. holder, has_lease(holder)
local steps = {enter = enter, leave = leave, report = report, walk_in = walk_in, walk_out = walk_out}

even_if_full()
local reply = {micros}
for i = 3, #ARGV, 5 do
  local name, cause, due = ARGV[i], nil, nil
  if name == 'pause' then -- a server's wait counts even from a worker that has lost its lease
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
