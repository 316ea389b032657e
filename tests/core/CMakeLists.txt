hawser_job_tests(core hawser)
