package script

// LockScript lets the tests run the lock in a folder of their own.
var LockScript = lockScript
