-- Sends copies of tensors, storages and tds containers. This is the default.

local messages = require 'cltorch.threads.messages'

require 'cltorch.tds' -- so that its classes can be read

return messages.serializer(false)
