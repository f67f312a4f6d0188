-- Coroutines, and errors that unwind through the interpreter.
local function squares()
  for i = 1, math.huge do
    coroutine.yield(tostring(i * i % 9973))
  end
end

local next_square = coroutine.wrap(squares)
local digits, caught = 0, 0
for i = 1, tonumber(arg[1]) do
  digits = digits + #next_square()
  if i % 50 == 0 and not pcall(error, "thrown") then
    caught = caught + 1
  end
end
print(digits, caught)
