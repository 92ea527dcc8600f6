-- One replica's exchange with the fleet: it reports what has changed for it, and
-- hears what has changed for all. docs/connect/fleet.md describes the records.
--
-- Every time is in milliseconds by this server's clock. A report that acts on a
-- record quotes the stamp that it answers, so a late or repeated one does nothing.

local FORMAT = 1
local REPLICAS, SESSIONS, REPORTS, CIRCUITS, CHANGES, RESETS, OVERRIDES = unpack(KEYS)
local FLEETING = {REPLICAS, SESSIONS, REPORTS, CIRCUITS, CHANGES}
local TYPES = {'zset', 'hash', 'zset', 'hash', 'zset', 'zset', 'hash'}
local FLAGS = {'callers', 'open', 'half_open', 'votes', 'waiting', 'succeeded'}
local STAMPS = {'opened', 'failed', 'due', 'wait', 'turn', 'recovered', 'roll_call'}
local KEYS_LAST = 30000
-- MARK keeps a key from emptying, so that a missing one means lost data.
local MARK = '#'

local call = redis.call
local message = cjson.decode(ARGV[1])
local me = message.replica
local time = call('TIME')
local now = tonumber(time[1]) * 1000 + math.floor(tonumber(time[2]) / 1000)

local function decode(text)
  local ok, value = pcall(cjson.decode, text or '')
  return ok and type(value) == 'table' and value or {}
end

-- cjson writes 14 digits. records.go has the same bound.
local function is_stamp(n) return type(n) == 'number' and n >= 0 and n < 1e14 and n % 1 == 0 end
local function stamp_or_zero(n) return is_stamp(n) and n or 0 end
local function stamp_after(previous) return math.max(now, (previous or 0) + 1) end

-- REPORTS is sorted as text. It holds circuit|<circuit>|<flag>|<replica>, from
-- which every count is taken afresh, and replica|<replica>|<circuit>, to undo them.

local function flagged(id, flag) return 'circuit|' .. id .. '|' .. flag .. '|' end
local function range(prefix) return '[' .. prefix, '(' .. string.sub(prefix, 1, -2) .. '}' end
local function clear(id, flag) call('ZREMRANGEBYLEX', REPORTS, range(flagged(id, flag))) end

local function set_flags(replica, id, flags)
  local index = 'replica|' .. replica .. '|' .. id
  local old, new = {index}, {}
  for _, flag in ipairs(FLAGS) do
    local member = flagged(id, flag) .. replica
    table.insert(old, member)
    if flags[flag] then
      table.insert(new, 0)
      table.insert(new, member)
    end
  end
  call('ZREM', REPORTS, unpack(old))
  if #new > 0 then call('ZADD', REPORTS, 0, index, unpack(new)) end
end

-- Circuits

local touched, answered_roll_call, to_wake = {}, {}, {}
local EVERYONE = '*'

-- Returns nil for a record that cannot be read.
local function read_circuit(id)
  local c = decode(call('HGET', CIRCUITS, id))
  local readable = c.v == FORMAT and type(c.prober or '') == 'string' and (not c.opened or c.failed and c.due)
  for _, field in ipairs(STAMPS) do
    readable = readable and is_stamp(c[field] or 0)
  end
  return readable and c or nil
end

local function circuit(id)
  touched[id] = touched[id] or read_circuit(id) or {v = FORMAT}
  return touched[id]
end

-- Returns a page of the circuits, for a newcomer, and the cursor of the next, or ''.
-- It replaces a spoilt record, whose outage the newcomer would take for none.
local function list_circuits(cursor)
  local found, ids = call('HSCAN', CIRCUITS, cursor, 'COUNT', message.page), {}
  for i = 1, #found[2], 2 do
    local id = found[2][i]
    table.insert(ids, id)
    if id ~= MARK and not read_circuit(id) then circuit(id) end
  end
  return ids, found[1] == '0' and '' or found[1]
end

local function end_outage(c)
  c.opened, c.failed, c.due, c.prober, c.turn, c.roll_call = nil, nil, nil, nil, nil, nil
end

local function recover(id, c, at)
  c.recovered = math.max(at, (c.failed or 0) + 1, (c.recovered or 0) + 1)
  end_outage(c)
  clear(id, 'votes')
  clear(id, 'succeeded')
  to_wake[EVERYONE] = true
end

local function wait_to_probe(id, c)
  c.failed, c.due = stamp_after(c.failed or c.recovered), now + (c.wait or 0)
  clear(id, 'succeeded')
end

-- The lease goes round the waiting replicas in order, so that one which cannot
-- reach the dependency never keeps it from those that can.
local function pass_lease(id, c)
  local prefix = flagged(id, 'waiting')
  local first, last = range(prefix)
  local found = call('ZRANGEBYLEX', REPORTS, '(' .. prefix .. (c.prober or ''), last, 'LIMIT', 0, 1)[1]
    or call('ZRANGEBYLEX', REPORTS, first, last, 'LIMIT', 0, 1)[1]
  c.prober, c.turn = found and string.sub(found, #prefix + 1) or nil, stamp_after(c.turn)
  if c.prober then to_wake[c.prober] = true end
end

local function take_report(r)
  local id, c = r.circuit, circuit(r.circuit)
  local current = c.opened and r.failed == c.failed
  r.votes = r.votes and (r.recovered or 0) == (c.recovered or 0)
  r.succeeded = r.succeeded and current
  set_flags(me, id, r)
  if r.votes and not c.opened then
    c.wait = r.wait
    answered_roll_call[id] = c.roll_call and r.roll_call == c.roll_call
  elseif current and r.well then
    recover(id, c, now)
  elseif current and c.prober == me and r.turn == c.turn then
    if r.probe_failed then
      c.wait = r.wait
      wait_to_probe(id, c)
    end
    pass_lease(id, c)
  end
end

-- A replica reports its first call a moment after making it. So unless the votes
-- would be a majority even if all had called, a roll call comes before opening.
local function count_votes(id, c, replicas)
  local quorum = message.quorum or math.max(2, math.floor(c.callers / 2) + 1)
  if c.votes < quorum then
    c.roll_call = nil
  elseif not c.wait then
    to_wake[EVERYONE] = true -- it was lost with the record, and the voters will give it again
  elseif message.quorum or 2 * c.votes > replicas or answered_roll_call[id] then
    wait_to_probe(id, c)
    c.opened, c.roll_call = c.failed, nil
    to_wake[EVERYONE] = true
  elseif not c.roll_call then
    c.roll_call = now
    to_wake[EVERYONE] = true
  end
end

local function settle(id, c, replicas)
  local reports = 0
  for _, flag in ipairs(FLAGS) do
    c[flag] = call('ZLEXCOUNT', REPORTS, range(flagged(id, flag)))
    reports = reports + c[flag]
  end
  if not c.opened then
    count_votes(id, c, replicas)
  elseif c.open + c.half_open == 0 then
    end_outage(c)
  end
  if c.opened and not (c.prober and call('ZSCORE', REPORTS, flagged(id, 'waiting') .. c.prober)) then
    pass_lease(id, c)
  end
  if reports > 0 then
    call('HSET', CIRCUITS, id, cjson.encode(c))
  else
    call('HDEL', CIRCUITS, id)
  end
  call('ZADD', CHANGES, now, id)
end

-- Orders. The latest wins. A reset is kept for a while, so that a replica which
-- missed it does not take the override for lost, and put it back.

local function take_order(o)
  local id = o.circuit
  local overridden = stamp_or_zero(decode(call('HGET', OVERRIDES, id)).at)
  if o.at <= math.max(overridden, stamp_or_zero(tonumber(call('ZSCORE', RESETS, id) or 0))) then return end
  if o.order == 'reset' then
    call('HDEL', OVERRIDES, id)
    call('ZREMRANGEBYSCORE', RESETS, '-inf', now - message.resets_last)
    call('ZADD', RESETS, o.at, id)
    call('PEXPIRE', RESETS, message.resets_last)
  else
    call('ZREM', RESETS, id)
    call('HSET', OVERRIDES, id, cjson.encode({v = FORMAT, order = o.order, at = o.at, by = o.by}))
  end
  local c = circuit(id)
  if o.at >= (c.opened or c.recovered or 0) then recover(id, c, o.at) end
  to_wake[EVERYONE] = true
end

-- Replicas

local left_to_forget, more = message.page, false

-- A run forgets one page of reports. A replica that has more stays, expired, for
-- the next run to go on with. Returns whether it is gone.
local function forget(replica)
  local prefix = 'replica|' .. replica .. '|'
  local first, last = range(prefix)
  call('HDEL', SESSIONS, replica)
  for _, member in ipairs(call('ZRANGEBYLEX', REPORTS, first, last, 'LIMIT', 0, left_to_forget + 1)) do
    if left_to_forget == 0 then
      call('ZADD', REPLICAS, 0, replica)
      more = true
      return false
    end
    local id = string.sub(member, #prefix + 1)
    set_flags(replica, id, {})
    circuit(id)
    left_to_forget = left_to_forget - 1
  end
  call('ZREM', REPLICAS, replica)
  return true
end

local function drop_keys_of_wrong_type()
  for i, key in ipairs(KEYS) do
    local found = call('TYPE', key)
    found = type(found) == 'table' and found.ok or found
    if found ~= 'none' and found ~= TYPES[i] then call('DEL', key) end
  end
end

-- If a key is gone, or the clock has stepped back, nothing that expires can be
-- trusted. Replicas find their sessions gone, and report everything again.
local function start_over_if_damaged()
  local clock = tonumber(call('ZSCORE', CHANGES, MARK) or 0)
  if call('EXISTS', unpack(FLEETING)) < #FLEETING or now < clock - 1000 then
    call('UNLINK', unpack(FLEETING))
    call('ZADD', REPORTS, 0, MARK)
    call('HSET', CIRCUITS, MARK, '')
  else
    now = math.max(now, clock)
  end
  call('ZADD', CHANGES, now, MARK)
end

-- Returns the sender's session, and whether it begins now.
local function take_message()
  local known = decode(call('HGET', SESSIONS, me))
  local session, latest = known.session, tonumber(known.serial) or 0
  if message.serial < latest then return 0, false end -- overtaken, so nobody waits for the answer
  -- A server that has not seen what it acknowledged is a stale copy.
  local begins = session ~= message.session or latest < message.acknowledged
  if begins then
    if not forget(me) then return 0, false end
    session = message.serial
  elseif message.serial > latest then
    for _, r in ipairs(message.reports or {}) do take_report(r) end
    for _, o in ipairs(message.orders or {}) do take_order(o) end
  end
  -- Only a replica that hears the replies stays alive. One that does not would
  -- keep a lease that it knows nothing of.
  if begins or message.acknowledged ~= known.acknowledged then call('ZADD', REPLICAS, now + message.lasts, me) end
  known = {v = FORMAT, session = session, serial = message.serial, acknowledged = message.acknowledged}
  call('HSET', SESSIONS, me, cjson.encode(known))
  return session, begins
end

-- Returns a page of the circuits that have changed, and the time to go on from.
local function changes()
  local last = tonumber(call('ZRANGEBYSCORE', CHANGES, message.since, '+inf', 'WITHSCORES', 'LIMIT', 2 * message.page, 1)[2]) or now
  more = more or last < now
  return call('ZRANGEBYSCORE', CHANGES, message.since, last), math.min(last + 1, now)
end

local function add_entries(reply, lists)
  local seen = {[MARK] = true}
  for _, ids in ipairs(lists) do
    for _, id in ipairs(ids) do
      if not seen[id] then
        seen[id] = true
        table.insert(reply, id)
        table.insert(reply, call('HGET', CIRCUITS, id) or '')
        table.insert(reply, call('HGET', OVERRIDES, id) or '')
        table.insert(reply, tostring(call('ZSCORE', RESETS, id) or ''))
      end
    end
  end
end

-- The exchange

if message.session == 0 then drop_keys_of_wrong_type() end
start_over_if_damaged()
for _, replica in ipairs(call('ZRANGEBYSCORE', REPLICAS, '-inf', now)) do forget(replica) end

local session, begins = 0, false
if message.leaving then forget(me) else session, begins = take_message() end

local replicas = call('ZCOUNT', REPLICAS, now + 1, '+inf')
if replicas == 0 then
  call('UNLINK', unpack(FLEETING))
  return {'', tostring(now), '0', '0', '0', 'false'}
end
local listed, cursor = {}, ''
if begins or session ~= 0 and message.cursor then listed, cursor = list_circuits(begins and 0 or message.cursor) end
for id, c in pairs(touched) do settle(id, c, replicas) end
if next(touched) then call('ZREMRANGEBYSCORE', CHANGES, '-inf', now - KEYS_LAST) end
if begins or call('PTTL', CHANGES) < KEYS_LAST - message.lasts then
  for _, key in ipairs(FLEETING) do call('PEXPIRE', key, KEYS_LAST) end
end

-- A wake-up only saves waiting for a heartbeat, so it may be lost or forbidden.
for replica in pairs(to_wake[EVERYONE] and {[EVERYONE] = true} or to_wake) do
  if replica ~= me then redis.pcall('PUBLISH', message.channel, replica .. ' ' .. me) end
end

local lists, since = {listed}, now
if begins then
  lists[2], lists[3] = call('HKEYS', OVERRIDES), call('ZRANGE', RESETS, 0, -1)
elseif session ~= 0 then
  lists[2], since = changes()
end
local reply = {cursor, tostring(now), tostring(session), tostring(replicas), tostring(since), tostring(more or cursor ~= '')}
add_entries(reply, lists)
return reply
