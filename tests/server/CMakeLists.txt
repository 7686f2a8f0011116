yg_test(server USES distributed)
