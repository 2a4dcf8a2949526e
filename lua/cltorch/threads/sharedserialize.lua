-- Sends tensors, storages and tds containers by reference.

return require('cltorch.threads.messages').serializer(true)
