-- Visits: requests that no scheduler released, such as those of a page in a browser. They are
-- held to the same limits, and leave no report.

-- flags: p if the page is a probe. Asking again for a visit that is inside changes nothing.
local function walk_in(running, visit, source, flags)
  if redis.call('HEXISTS', running, visit) == 1 then return end
  local cause, due = acquire(source, false, flags == 'p')
  if cause then return cause, due end
  redis.call('HSET', running, visit, source)
end

local function walk_out(running, visit, bytes, took)
  leave(running, visit, '', bytes, took)
  redis.call('HDEL', running, visit)
end
