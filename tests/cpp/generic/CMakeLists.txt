# In a folder of its own, since within one a file has one language, and hipcc compiles these too.
ogive_test_program(ogive_tests_cuda ogive::cuda stream_test.cu drop_in_test.cu cub_test.cu)
ogive_add_test(generic.cuda ogive_tests_cuda "-DropInSizes.*")
ogive_add_test(drop_in_sizes.cuda ogive_tests_cuda "DropInSizes.*")
