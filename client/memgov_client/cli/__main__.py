from memgov_client.cli import main

main()
