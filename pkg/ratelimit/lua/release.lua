-- What a request tells the gate on its way out. These only count and tighten, so that the very
-- next request anywhere is stopped.

-- wait is what the server asked for, or 0 for the source's own pause.
local function pause(source, wait)
  write_gates()
  local gate = 'heed:gate:' .. source
  local length = tonumber(wait) > 0 and tonumber(wait) or tonumber(redis.call('HGET', gate, 'bare_pause') or 0)
  if length > 0 then pause_until(gate, now + 1 + length) end
end

-- Frees the slots that a running entry names, and returns the first gate: the source's own.
local function leave(entry)
  local line_end = string.find(entry, '\n', 1, true)
  if line_end then leave(string.sub(entry, line_end + 1)) end
  local gate = gate_of(line_end and string.sub(entry, 1, line_end - 1) or entry)
  if gate.busy > 0 then gate.busy = gate.busy - 1 end
  return gate
end

-- Frees a slot, once. A ticket stays running until it is reported. sign is as count_sign takes it.
local function release(name, sign, bytes, took)
  local entry = running[name]
  if not entry or entry == '' then return end
  running[name] = not is_visit(name) and ''
  local gate = leave(entry)
  if not gate.gap then return end

  if gate.bandwidth > 0 then
    write_gates()
    local from = math.max(gate.drained, now - took)
    redis.call('HSET', gate.key, 'drained', string.format('%.3f', from + 1000 * bytes / gate.bandwidth))
  end
  if sign ~= '' and (sign ~= 'well' or gate.has_signs) then -- a good answer only clears them
    write_gates()
    count_sign(gate.key, sign)
  end
end

-- Ends a ticket that is running under this holder or, if unsent is set, one that is only
-- released. Any other report is a repeat or comes too late, and is dropped.
local function report(token, text, unsent)
  local entry = running[token]
  if entry then
    if entry ~= '' then leave(entry) end
    running[token] = false
  elseif unsent ~= '' and released[token] then
    use_token(token)
  else
    return
  end
  reports[#reports + 1] = text
end
