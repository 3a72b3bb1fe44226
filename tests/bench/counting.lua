-- Follows every wrk script: notes the first unexpected answer, and ends with a line of JSON.
local worker

function setup(thread)
  worker = thread
end

if expected then
  function response(status, headers, body)
    if status ~= expected and not wrong then
      wrong = status .. " " .. (body or ""):sub(1, 300):gsub('[^ -~]', " "):gsub('["\\]', "'")
    end
  end
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format(
    '{"requests":%d,"microseconds":%d,"p99":%d,"max":%d,"refused":%d,"broken":%d,"wrong":"%s"}',
    summary.requests, summary.duration, latency:percentile(99), latency.max, errors.status,
    errors.connect + errors.read + errors.write + errors.timeout, worker:get("wrong") or ""))
end
