-- The rolling volume budget. Requests are counted in 64 slices of the span, and each counts
-- until its slice has wholly left the span, so the budget errs only toward fewer.

-- Returns when the budget next has room, or nil if it has now.
local function volume_due(source, limit, span)
  local key = 'heed:volume:' .. source
  local fields, slices, used = redis.call('HGETALL', key), {}, 0
  for i = 1, #fields, 2 do
    local leaves = fields[i] + span
    if leaves <= now then
      redis.call('HDEL', key, fields[i])
    else
      slices[#slices + 1] = {leaves = leaves, count = tonumber(fields[i + 1])}
      used = used + fields[i + 1]
    end
  end
  if used < limit then return nil end
  table.sort(slices, function(a, b) return a.leaves < b.leaves end)
  for _, slice in ipairs(slices) do
    used = used - slice.count
    if used < limit then return slice.leaves end
  end
end

local function count_volume(source, span)
  local key, width = 'heed:volume:' .. source, math.ceil(span / 64)
  redis.call('HINCRBY', key, (math.floor(now / width) + 1) * width, 1)
  redis.call('PEXPIRE', key, span + width)
end
